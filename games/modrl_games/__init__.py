"""The built-in games. Importing this package registers them with Gymnasium."""

import gymnasium

gymnasium.register("modrl/Platformer-v0", "modrl_games.platformer.env:PlatformerEnv")
gymnasium.register("modrl/Fruit-v0", "modrl.registration:make", kwargs={"game": "fruit"})
gymnasium.register("modrl/Bunny-v0", "modrl.registration:make", kwargs={"game": "bunny"})
gymnasium.register("modrl/Snake-v0", "modrl.registration:make", kwargs={"game": "snake"})
gymnasium.register("modrl/Maze-v0", "modrl.registration:make", kwargs={"game": "maze"})
