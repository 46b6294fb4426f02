import numpy as np
import pytest
import torch
from torch import nn

from ros2_twins.keys import Keys
from ros2_twins.replication.perspective.agent import Variant, sample
from ros2_twins.replication.perspective.gridworld import Gridworlds
from ros2_twins.replication.perspective.training import SWITCH_AT, Trainer, new_agents, replay

SEEDS = [Keys(1000, f"seed-{i}") for i in range(3)]
torch.set_num_threads(1)


class Plain(nn.Module):
    """One seed in ordinary `torch.nn`, written from the paper, with a stacked seed's weights."""

    def __init__(self, agents, i):
        super().__init__()

        def load(weight, bias, stacked):
            weight.data, bias.data = (
                stacked.weight[i].T.squeeze().clone(),
                stacked.bias[i, 0].clone(),
            )

        def mlp(stacked):
            layers = [nn.Linear(1, 1) for _ in range(3)]
            for layer, source in zip(layers, stacked.children(), strict=True):
                load(layer.weight, layer.bias, source)
            return nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])

        def norm(stacked):
            layer = nn.LayerNorm(stacked.weight.shape[-1])
            load(layer.weight, layer.bias, stacked)
            return layer

        core = agents.perspective
        self.z, self.p, self.cell = (
            mlp(core.perception),
            mlp(core.proprioception),
            nn.GRUCell(24, 12),
        )
        load(self.cell.weight_ih, self.cell.bias_ih, core.cell.of_input)
        load(self.cell.weight_hh, self.cell.bias_hh, core.cell.of_state)
        self.g_norm = norm(core.norm) if agents.variant.slow else None
        self.state = nn.Sequential(mlp(agents.state_head), nn.Tanh(), norm(agents.state_norm))
        self.policy, self.decoder = mlp(agents.policy), mlp(agents.decoder)
        self.decoder_norm, self.variant = norm(agents.decoder_norm), agents.variant

    def live(self, keys, steps, warm_up):
        """Yield each step's action, g and unclipped gradient norm."""
        adam, one_hot = torch.optim.Adam(self.parameters(), 3e-4), torch.eye(5).double()
        world = Gridworlds([keys.rng("training world", 0)], steps)
        g, action, baseline = torch.zeros(12).double(), 4, None
        for step, uniform in enumerate(keys.rng("training actions", 0).random(steps)):
            z, p = self.z(torch.tensor(world.observe()[0])).tanh(), self.p(one_hot[action]).tanh()
            before, g = g.detach(), self.cell(torch.cat([z, p]), g.detach())
            if self.variant.slow:
                g = 0.9 * before + 0.1 * self.g_norm(g)
            s = self.state(torch.cat([z, p, g]))
            logits = self.policy(s.detach() if self.variant.stop_gradient else s)
            pi = torch.distributions.Categorical(logits=logits)
            action = int(np.searchsorted(pi.probs.detach().numpy().cumsum(), uniform))
            world.step(np.array([action]))
            target = torch.tensor(world.observe()[0])
            guesses = torch.stack(
                [self.decoder(torch.cat([self.decoder_norm(g), a])) for a in one_hot]
            )
            cost = nn.functional.mse_loss(guesses[action], target).item()
            if baseline is None:
                baseline, mean, variance = cost, cost, 0
            baseline = 0.98 * baseline + 0.02 * cost
            mean, variance = 0.99 * mean + 0.01 * cost, 0.99 * variance + 0.01 * (cost - mean) ** 2
            advantage = np.clip((baseline - cost) / (variance + 1e-8) ** 0.5, -5, 5)
            loss = nn.functional.mse_loss(pi.probs.detach() @ guesses, target)
            loss += 0.25 * self.variant.slow * ((g - before) ** 2).mean()
            loss -= 0.25 * (step >= warm_up) * advantage * pi.log_prob(torch.tensor(action))
            loss -= 0.001 * (1 + 2 * max(0, 1 - pi.entropy().item())) * pi.entropy()
            adam.zero_grad()
            loss.backward()
            size = nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            adam.step()
            yield action, g.detach(), size


@pytest.mark.parametrize(
    "variant", [Variant(), Variant(stop_gradient=False), Variant(slow=False)], ids=str
)
def test_a_batched_seed_follows_a_plain_torch_version_step_for_step(variant):
    agents = new_agents(SEEDS, variant).double()
    agents.policy.last.bias.data[2, 0, 0] += 3  # a peaked policy, for the entropy's extra weight
    plains = {i: Plain(agents, i) for i in (1, 2)}
    lives = {i: plain.live(SEEDS[i], 60, warm_up=20) for i, plain in plains.items()}
    trainer, sizes = Trainer(agents, SEEDS, warm_up_steps=20), []
    trainer.begin(60)
    for _ in range(60):
        trainer.step()
        for i, life in lives.items():
            action, g, size = next(life)
            assert trainer.actions[i] == action
            assert torch.allclose(trainer.g[i, 0], g, rtol=0, atol=1e-9)
            sizes.append(size)
    assert min(sizes) < 1 < max(sizes)  # clipping was both idle and at work
    for i, plain in plains.items():
        for ours, theirs in zip(Plain(agents, i).parameters(), plain.parameters(), strict=True):
            assert torch.allclose(ours, theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize("stop_gradient", [True, False])
def test_actor_and_entropy_gradients_reach_g_only_without_the_stop_gradient(stop_gradient):
    agents = new_agents(SEEDS, Variant(stop_gradient=stop_gradient))
    trainer = Trainer(agents, SEEDS, warm_up_steps=0)
    trainer.begin(5)
    trainer.step()
    losses = trainer.losses()

    def reaches(loss, module):
        found = torch.autograd.grad(
            loss, [*module.parameters()], allow_unused=True, retain_graph=True
        )
        return any(gradient is not None and gradient.any() for gradient in found)

    for loss in (losses.actor, losses.entropy):
        assert reaches(loss, agents.policy)
        assert reaches(loss, agents.perspective) != stop_gradient
    assert reaches(losses.world, agents.perspective)
    assert not reaches(losses.world, agents.policy)


def test_a_seed_does_not_depend_on_its_company():
    trainers = [Trainer(new_agents(s, Variant()).double(), s, 10) for s in (SEEDS, SEEDS[2:])]
    for trainer in trainers:
        trainer.episode(40)
    for together, alone in zip(*(t.agents.parameters() for t in trainers), strict=True):
        assert torch.allclose(together[2], alone[0], rtol=0, atol=1e-10)


def test_initial_weights_have_the_ranges_of_torch_and_of_xavier():
    core = new_agents(SEEDS, Variant()).perspective
    assert core.perception.second.weight.abs().max().item() == pytest.approx(64**-0.5, rel=0.01)
    assert core.cell.of_input.weight.abs().max().item() == pytest.approx((6 / 60) ** 0.5, rel=0.01)
    assert not core.cell.of_input.bias.any()


def test_actions_are_drawn_in_proportion():
    policy = torch.tensor([0.1, 0.0, 0.5, 0.15, 0.25]).expand(1, 1000, 5)
    assert list(np.bincount(sample(policy, (np.arange(1000) + 0.5) / 1000))) == [
        100,
        0,
        500,
        150,
        250,
    ]


def test_a_switch_replay_equals_its_control_until_the_switch_and_trains_nothing():
    agents = new_agents(SEEDS, Variant())
    control, switched = (replay(agents, SEEDS, 4, switch=switch) for switch in (False, True))
    assert control.g.shape == (12, 500, 12)
    assert np.array_equal(control.g[:, : SWITCH_AT + 1], switched.g[:, : SWITCH_AT + 1])
    outside_the_middle = control.zone[:, SWITCH_AT] != 1
    differs = (control.z != switched.z)[:, SWITCH_AT + 1].any(axis=1)
    assert differs.any()
    assert list(differs) == list(outside_the_middle)
