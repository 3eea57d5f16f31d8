"""The policy-gradient learners: PPO, PPO with auxiliary tasks, and UNREAL."""
