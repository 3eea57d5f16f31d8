"""The outputs of a policy-gradient learner's network. They are its first layers; hidden ones follow."""

HEADS = ("log_std", "policy", "value", "replay_value", "reward", "control")
LOG_STD, POLICY, VALUE, REPLAY_VALUE, REWARD, CONTROL = range(len(HEADS))
REWARD_CLASSES = 3
