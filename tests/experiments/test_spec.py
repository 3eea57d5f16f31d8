import pytest

from modrl.catalog import make_agent
from modrl.config.reading import built_in, load_config
from modrl.errors import InputError
from modrl.experiments.flat import flatten
from modrl.experiments.runner import bench
from modrl.experiments.spec import load_experiment


def test_later_layers_overrule_earlier_ones(lab):
    (lab.folder / "first.toml").write_text('game = "A-v0"\nsteps = 1\nlearner = {alpha = 0.1, gamma = 0.1}')
    text = """
    base = "first"
    steps = 2
    grid.learner.mix = [0, 1]
    [methods.plain]
    [methods.eager]
    learner.alpha = 0.4
    [games.A-v0]
    [games.b]
    game = "B-v0"
    seeds = 3
    first_seed = 7
    learner = {alpha = 0.3, gamma = 0.3}
    methods.eager.learner.gamma = 0.5
    methods.plain = false
    """
    trials = load_experiment(lab.write(text, ""), {"steps": 9}).trials
    assert [(t.game, t.config.game, t.label, t.config.learner, t.seeds) for t in trials[1::2]] == [
        ("A-v0", "A-v0", "plain learner.mix=1", {"alpha": 0.1, "gamma": 0.1, "mix": 1}, range(5)),
        ("A-v0", "A-v0", "eager learner.mix=1", {"alpha": 0.4, "gamma": 0.1, "mix": 1}, range(5)),
        ("b", "B-v0", "eager learner.mix=1", {"alpha": 0.4, "gamma": 0.5, "mix": 1}, range(7, 10)),
    ]
    assert {trial.config.steps for trial in trials} == {9}


def test_a_method_with_its_own_config_still_plays_the_games(lab):
    (lab.folder / "place.toml").write_text('game = "A-v0"\nsteps = 5\noptions.size = 3\ngate.kind = "vote"')
    (lab.folder / "way.toml").write_text('game = "B-v0"\noptions.other = 1\nlearner.kind = "ppo"')
    (trial,) = load_experiment(lab.write('games.a.base = "place"\nmethods.m.base = "way"', "")).trials
    config = trial.config
    assert (config.game, config.steps, config.options) == ("A-v0", 5, {"size": 3})
    assert (config.learner, config.gate) == ({"kind": "ppo"}, {})


def test_levels_are_found_beside_the_experiment(lab):
    text = '[methods.a]\noptions.level = "x"\nevaluation = {at = [5], options.level = "y"}'
    (trial,) = load_experiment(lab.write(text)).trials
    assert trial.config.options["level"] == str(lab.folder / "x")
    assert trial.evaluation.options["level"] == str(lab.folder / "y")
    assert (trial.evaluation.every, trial.evaluation.at, trial.evaluation.episodes) == (None, [5], 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there are no methods"),
        ("[method.a]", "unknown key 'method'. Did you mean 'methods'"),
        ("[methods.a]\nlerner.alpha = 1", "methods.a: unknown key 'lerner'. Did you mean 'learner'"),
        ("[methods.a]\n[methods.b]\nlearner.alfa = 1", "method 'b'.*Did you mean 'alpha'"),
        ("[methods.a]\ngrid.learner.alpha = [0.5, nan]", "nan is not allowed"),
        ("[methods.a]\ngrid.learner.alpha = 0.5", "expected a list"),
        ("[methods.a]\nseeds = 0", "methods.a.seeds"),
        ("methods.a = 3", "expected a table"),
        ('baseline = "flta"\n[methods.flat]', "Did you mean 'flat'"),
        ('metric = "clear_rate"\n[methods.a]', "cannot be cleared"),
        ("[methods.a]\nseeds = 1_000_000_000_000", "the limit is 20,000"),
        ("[methods.a]\nsteps = 1_000_000_000", "up to 20,000 points"),
        ("[methods.a]\n" + "".join(f"grid.options.k{i} = [1, 2]\n" for i in range(60)), "the limit is 2,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_before_any_work(lab, text, message):
    with pytest.raises(InputError, match=rf"trial\.toml.*{message}"):
        bench(lab.write(text), lab.out)
    assert not lab.out.exists()


@pytest.mark.parametrize("name", built_in("experiments"))
def test_built_in_experiments_load(name):
    experiment = load_experiment(name)
    assert experiment.description
    assert len(experiment.trials) > 1


def test_flat_tells_apart_all_that_the_modules_do():
    modules = {
        "a": {"state": ["obs0", "obs1"], "bins": {"obs1": [0, 2]}, "reward": {"reward": 2}},
        "b": {"state": ["obs1", "obs2/2"], "reward": {"reward": 3}, "weight": 0.5},
    }
    bins = {"obs0": [0], "obs1": [1], "obs2": [-0.25, 0, 0.25]}
    config = flatten(load_config({"game": "CartPole-v1", "bins": bins, "modules": modules}))
    assert config.modules == {
        "flat": {
            "state": ["obs0", "obs1", "obs2"],
            "bins": {"obs0": [0], "obs1": [0, 1, 2], "obs2": [0]},
            "reward": {"reward": 3.5},
        }
    }


def test_the_papers_modules_have_its_state_counts():
    modules = make_agent(load_config("paper")).model.stores[0].shapes.tables
    assert {m.name: tables[0].states for m, tables in modules.items()} == {
        "step": 3780,
        "pit": 3528,
        "enemy": 4860,
    }
