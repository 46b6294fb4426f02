# For `ros2 bag record --qos-profile-overrides-path`. The recorder's own queue holds ten messages,
# and a burst of trials overruns it. Names are exact, so copy this file for another namespace.
/twins/stream/events:
  history: keep_last
  depth: 1000
  reliability: reliable
  durability: volatile
/twins/stream/replies:
  history: keep_last
  depth: 1000
  reliability: reliable
  durability: volatile
/twins/truth/manifest:
  history: keep_last
  depth: 10
  reliability: reliable
  durability: transient_local
