from ros2_twins.report.terminal import print_table, say

TYPED = "[red]a[/red] :smile: \x1b[2J\x9b\rb\nc"


def test_a_users_text_is_shown_as_typed_on_one_line(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    print_table(("Name", "Note"), [(TYPED, TYPED)])
    say(TYPED)
    shown = capsys.readouterr().out
    assert shown.count(r"[red]a[/red] :smile: \x1b[2J\x9b\rb c") == 3
    assert shown.replace("\n", "").isprintable()
