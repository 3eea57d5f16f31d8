"""What calling MuJoCo from a kernel rests on."""

import ctypes
import threading

import numpy as np
import pytest

from modrl.compiled import kernel, new_record
from modrl.compiled.links import view
from modrl.compiled.mujoco import SIMULATOR, Simulation, find_contact_forces, library, simulate

mujoco = pytest.importorskip("mujoco")

MODEL = """<mujoco><worldbody>
    <geom type="plane" size="1 1 1"/><body pos="0 0 0.09"><freejoint/><geom size="0.1"/></body>
</worldbody></mujoco>"""


@kernel
def run(simulator, steps):
    stable = simulate(simulator, steps)
    find_contact_forces(simulator)
    return stable


def start():
    model, simulator = mujoco.MjModel.from_xml_string(MODEL), new_record(SIMULATOR)
    return simulator, Simulation(simulator, model, mujoco.MjData(model))


def test_a_kernel_steps_as_the_python_bindings_do():
    (simulator, ours), (_, theirs) = start(), start()
    assert run(simulator, 7)
    mujoco.mj_step(theirs.model, theirs.data, 7)
    mujoco.mj_rnePostConstraint(theirs.model, theirs.data)
    assert ours.data.cfrc_ext.any()
    np.testing.assert_array_equal(ours.data.qpos, theirs.data.qpos)
    np.testing.assert_array_equal(ours.data.cfrc_ext, theirs.data.cfrc_ext)


def test_the_arrays_lie_in_one_buffer_that_never_moves():
    simulator, simulation = start()
    data = simulation.data
    before = simulation.indices(data.xipos[:, 2])
    mujoco.mj_resetData(simulation.model, data)
    run(simulator, 3)
    numbers = view(simulator.numbers, np.float64)
    np.testing.assert_array_equal(numbers[before], data.xipos[:, 2])
    for values in data.qpos, data.qvel, data.cinert, data.cfrc_ext[1:]:
        np.testing.assert_array_equal(numbers[simulation.indices(values)], values.ravel())
    with pytest.raises(ValueError, match="not in the simulator"):
        simulation.indices(data.qpos.copy())


@pytest.mark.parametrize("name", [name for name in dir(mujoco.mjtWarning) if name.startswith("mjWARN")])
def test_only_three_warnings_mean_instability(name):
    simulator, simulation = start()
    simulation.data.warning.lastinfo[:] = 9
    simulation.data.warning.number[int(getattr(mujoco.mjtWarning, name))] = 1
    assert run(simulator, 0) == (not name.endswith(("BADQPOS", "BADQVEL", "BADQACC")))


def test_threads_step_without_the_profiling_clock_and_put_it_back():
    pairs = [start() for _ in range(4)]
    clock = ctypes.c_void_p.in_dll(library(), "mjcb_time")
    before = clock.value
    run(pairs[0][0], 5)
    assert pairs[0][1].data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration == 0

    def work(simulator):
        for _ in range(100):
            run(simulator, 50)

    threads = [threading.Thread(target=work, args=pair[:1]) for pair in pairs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert clock.value == before is not None
