"""Predictors and static functions as whole programs: few waits, and all else as op by op."""

import gc
from concurrent.futures import ThreadPoolExecutor

import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.programs.log import logging_segments
from mpsgen.runtime.tensors import flag_set, import_paddle
from support import assert_same_bits, normal, tree

paddle = import_paddle()
nn, F, Spec = paddle.nn, paddle.nn.functional, paddle.static.InputSpec
# Imported before any block starts, as a script would.
from paddle.inference import Config, create_predictor  # noqa: E402


@pytest.fixture(scope="module")
def whole(lowering):
    return mpsgen.activate(lowering=lowering)


@pytest.fixture(scope="module")
def op_by_op(lowering):
    return mpsgen.activate(lowering=lowering, capture=False)


@pytest.fixture
def both(whole, op_by_op):
    """Runs a scenario each way, and returns how often the whole programs waited."""

    def run(scenario):
        outcomes = []
        for active in (op_by_op, whole):
            paddle.seed(0)
            with active:
                outcomes.append([scenario(), active.calls, active.declined])
        assert_same_bits(*outcomes)
        return whole.waits

    return run


def static(model, *specs):
    return paddle.jit.to_static(model, list(specs) or None, full_graph=True, backend=None)


def small_net():
    paddle.seed(0)
    depthwise = nn.Conv2D(8, 8, 3, padding=1, groups=8)
    return nn.Sequential(
        *(nn.Conv2D(3, 8, 3, padding=1), nn.BatchNorm2D(8), nn.Hardswish(), depthwise, nn.ReLU()),
        *(nn.MaxPool2D(2), nn.Conv2D(8, 600, 1), nn.AdaptiveAvgPool2D(1), nn.Flatten()),
    )


def export(folder, model, *specs):
    paddle.jit.save(static(model, *specs), str(folder / "model"))
    return str(folder / "model.json"), str(folder / "model.pdiparams")


def export_old_format(folder, build, shape, **options):
    with paddle.pir_utils.OldIrGuard(), paddle.base.framework._dygraph_guard(None):
        main, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(main, startup):
            x = paddle.static.data("x", shape, **options)
            y = build(x)
        executor = paddle.static.Executor()
        with paddle.static.scope_guard(paddle.static.Scope()):
            executor.run(startup)
            paddle.static.save_inference_model(str(folder / "model"), x, y, executor, program=main)
    return str(folder / "model.pdmodel"), str(folder / "model.pdiparams")


@pytest.fixture(scope="module", params=["json", "pdmodel"])
def files(request, tmp_path_factory):
    folder, shape = tmp_path_factory.mktemp("model"), [None, 3, None, None]
    if request.param == "json":
        return export(folder, small_net().eval(), Spec(shape))
    return export_old_format(folder, lambda x: small_net().eval()(x), shape)


def predictor_of(files):
    config = Config(*files)
    config.disable_glog_info()
    return create_predictor(config)


def by_handles(predictor, x=None):
    if x is not None:
        predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(x.numpy())
    predictor.run()
    output = predictor.get_output_handle(predictor.get_output_names()[0])
    return paddle.to_tensor(output.copy_to_cpu())


def test_a_predictor_waits_once_for_each_run_and_its_files_stay(whole, both, files, tmp_path):
    folder = type(tmp_path)(files[0]).parent
    before, waits = tree(folder), []

    def scenario():
        predictor, results = predictor_of(files), []
        for seed, width in enumerate((8, 8, 14, 6)):
            x, start = normal(2, 3, 8, width, seed=seed), whole.waits
            results += [by_handles(predictor, x), predictor.run([x])[0].clone()]
            waits.append(whole.waits - start)
        return results

    both(scenario)
    # The third wait is that of clone.
    assert max(waits[4:]) <= 3 and tree(folder) == before


def test_shared_inputs_and_outputs_are_used_where_they_lie(both, files):
    def scenario():
        predictor, x, out = predictor_of(files), normal(1, 3, 8, 8), paddle.zeros([1, 600])
        predictor.get_input_handle(predictor.get_input_names()[0]).share_external_data(x)
        predictor.get_output_handle(predictor.get_output_names()[0]).share_external_data(out)
        results = []
        for _ in range(3):
            x.scale_(2.0)
            results += [by_handles(predictor), out.clone()]
        assert not np.array_equal(results[0], results[2])
        return results

    both(scenario)


def test_hooks_see_every_op_with_its_values(both, files):
    def scenario():
        predictor, seen = predictor_of(files), []
        predictor.register_output_hook(lambda op, _, value: seen.append(note(op, value)))
        predictor.register_input_hook(lambda op, _, value: seen.append(note(op, value)))
        outputs = [by_handles(predictor, normal(1, 3, 8, 8, seed=seed)) for seed in range(2)]
        assert len(seen) > 30
        return [outputs, seen]

    def note(op, value):
        is_set = value._is_initialized() and "batch_norm" not in op
        return op, value.numpy().tobytes() if is_set else None

    both(scenario)


def test_clones_run_on_threads_of_their_own(both, files):
    def scenario():
        first = predictor_of(files)

        def work(predictor):
            return [by_handles(predictor, normal(1, 3, 8, 6 + n, seed=n)) for n in range(8)]

        predictors = [first, first.clone(), first.clone()]
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(work, predictors))

    both(scenario)


def test_lod_reaches_the_output(both, tmp_path):
    files = export_old_format(tmp_path, lambda x: F.relu(nn.Linear(2, 2)(x) * 2), [None, 2])

    def scenario():
        predictor, lods = predictor_of(files), []
        for lod in ([[0, 1, 4]], [[0, 3, 4]]):
            handle = predictor.get_input_handle("x")
            handle.copy_from_cpu(normal(4, 2).numpy())
            handle.set_lod(lod)
            lods.append(by_handles(predictor))
            lods.append(predictor.get_output_handle(predictor.get_output_names()[0]).lod())
        return lods

    both(scenario)


def test_an_inner_tensor_of_an_old_model_needs_op_by_op(whole, op_by_op, tmp_path):
    names = []

    def build(x):
        hidden = F.hardswish(nn.Linear(2, 2)(x))
        names.append(hidden.name)
        return hidden * 2

    files = export_old_format(tmp_path, build, [None, 2])

    def read_hidden():
        predictor = predictor_of(files)
        out = by_handles(predictor, normal(4, 2))
        return out, predictor.get_output_handle(names[0]).copy_to_cpu()

    with op_by_op:
        out, hidden = read_hidden()
    assert np.array_equal(out.numpy(), hidden * 2)
    with whole, pytest.raises(RuntimeError, match="holds no memory"):
        read_hidden()


@pytest.mark.parametrize("reuses_memory", [False, True])
def test_a_predictor_from_before_the_block_runs_the_same(both, files, reuses_memory):
    def made_outside():
        config = Config(*files)
        config.disable_glog_info()
        config.disable_onednn()
        # Paddle refuses this option for the new format.
        config.enable_memory_optim(reuses_memory and files[0].endswith(".pdmodel"))
        return create_predictor(config)

    predictors = [made_outside(), made_outside()]

    def scenario():
        predictor = predictors.pop()
        return [by_handles(predictor, normal(1, 3, 8, width)) for width in (8, 8, 12, 6)]

    both(scenario)


class Detector(nn.Layer):
    def __init__(self):
        super().__init__()
        self.head = nn.Conv2D(3, 14, 1)

    def forward(self, x, size):
        boxes, scores = paddle.vision.ops.yolo_box(
            F.relu(self.head(x)), size, [10, 13, 16, 30], 2, 0.01, 8
        )
        return (boxes * 0.5).exp(), F.sigmoid(scores)


def test_an_op_that_we_lack_costs_one_more_wait(whole, both, tmp_path):
    files = export(tmp_path, Detector(), Spec([1, 3, 4, 4]), Spec([1, 2], "int32"))
    inputs = [normal(1, 3, 4, 4), paddle.to_tensor([[32, 32]], "int32")]
    with logging_segments(whole.library) as segments:
        both(lambda: predictor_of(files).run(inputs))
    assert [each.reason for each in segments[-2:]] == [
        "yolo_box runs on the CPU",
        "the program ends",
    ]


def branch(x):
    y = (x * 2).exp()
    return (y - x if y.mean() > 2 else y.sin() * x) + 1


def counted_loop(x):
    step = paddle.zeros([1], "int64")
    while step < paddle.shape(x)[0]:
        x = x.tanh() * 1.5 + 0.1
        step += 1
    return x


def loop_until_small(x):
    while x.abs().max() > 0.1:
        x = x * 0.5
    return x


def computed_shapes(x):
    rows, columns = paddle.shape(x)[0], paddle.shape(x)[1]
    half = (columns.astype("float32") * 0.5).floor().astype("int64")
    y = x.exp().reshape([rows * 2, half]) + paddle.arange(half).astype("float32")
    return F.interpolate(y[None, None], paddle.stack([rows, columns]).astype("int32"))


def size_from_values(x):
    return paddle.ones([(x > 0).astype("int64").sum()]) * x.max()


def scale_from_values(x):
    return paddle.scale(x.exp(), x.mean()).clip(max=x.max())


def declined(x):
    return F.dropout(x.exp(), 0.5).sin()


def in_float64(x):
    return (x.exp().astype("float64") * 3).astype("float32") + x


def writes_to_a_slice(x):
    y = x.exp()
    y[1:] = y[1:] * 2
    return y + x


def nothing(x):
    return x[:0].exp() + 1, x.exp()[:, :0].sum(1)


# With the most waits that one call may take. A condition costs one, and so does the end of a branch
# or of a loop's body.
FUNCTIONS = {
    branch: 3,
    counted_loop: 5,
    loop_until_small: 8,
    computed_shapes: 1,
    size_from_values: 2,
    scale_from_values: 3,
    declined: 2,
    in_float64: 3,
    writes_to_a_slice: 2,
    nothing: 1,
}


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda each: each.__name__)
def test_a_function_waits_only_where_the_host_needs_a_value(both, function, tmp_path):
    compiled, inputs = static(function, Spec([None, None])), [normal(4, 6), normal(6, 4) * 0.1]
    assert both(lambda: [compiled(x) for x in inputs]) <= 2 * FUNCTIONS[function]
    paddle.jit.save(compiled, str(tmp_path / "model"))
    loaded = paddle.jit.load(str(tmp_path / "model"))
    both(lambda: [loaded(x) for x in inputs])
    files = str(tmp_path / "model.json"), ""
    both(lambda: [predictor_of(files).run([x]) for x in inputs])


@pytest.mark.linux
@pytest.mark.parametrize("settings", [{}, {"macos": 140}, {"declines_no_copy": 1}], ids=str)
def test_training_keeps_state_and_waits_once_each_way(whole, op_by_op, settings):
    outcomes = []
    for active in (op_by_op, whole):
        with active, active.library.emulating(**settings):
            net = static(small_net())
            optimizer = paddle.optimizer.Momentum(0.1, parameters=net.parameters())
            for seed in range(3):
                x, start = normal(2, 3, 40, 40, seed=seed), active.waits
                net(x).backward(paddle.to_tensor(normal(2, 600).numpy()))
                waits = active.waits - start
                optimizer.step()
                optimizer.clear_grad(False)
            outcomes.append(list(net.state_dict().values()))
    assert_same_bits(*outcomes)
    assert waits == 2


@pytest.mark.linux
def test_weights_are_mapped_once_and_a_change_is_seen(whole):
    with whole, paddle.no_grad():
        layer, x = nn.Linear(128, 64), normal(2, 128)
        net = static(nn.Sequential(layer, nn.ReLU())).eval()
        net(x)
        for change in (layer.weight.scale_, layer.bias.add_):
            change(paddle.to_tensor(2.0))
            with whole.library.emulator.counting() as counts:
                got = net(x)
            assert_same_bits(got, F.relu(layer(x)))
            made = ("buffers_allocated", "buffers_wrapped", "graphs_compiled", "shaders_compiled")
            assert [counts[name] for name in made] == [0] * 4
        layer.weight.set_value(normal(128, 64))
        assert_same_bits(net(x), F.relu(layer(x)))


@pytest.mark.linux
def test_new_widths_share_shaders_and_keep_no_memory(whole, files, lowering):
    emulator = whole.library.emulator
    gc.collect()
    # Each library that an earlier test has loaded keeps a pool of its own.
    before = emulator["buffer_bytes_alive"]

    def sweep(widths):
        with emulator.counting() as counts:
            for width in (*widths, 200):
                by_handles(predictor, normal(1, 3, 32, width))
        return counts

    with whole:
        predictor = predictor_of(files)
        by_handles(predictor, normal(1, 3, 32, 200))
        first, second = sweep(range(2, 200, 7)), sweep(range(3, 200, 20))
        held = emulator["buffer_bytes_alive"] - before
    # A reduction's shader is specialized for its tiling. Each doubling of the rows has two.
    assert first["shaders_compiled"] <= (2 * 7 if lowering == "shader" else 0)
    assert second["shaders_compiled"] == 0
    assert first["buffer_bytes_alive"] + second["buffer_bytes_alive"] < held / 4
    assert emulator["buffer_bytes_alive"] - before < held / 2


def test_a_long_chain_of_launches_needs_two_temporaries(whole):
    def chain(x, weight):
        for _ in range(20):
            x = x @ weight
        return x

    compiled = static(chain)
    with whole, logging_segments(whole.library) as segments:
        for _ in range(3):
            compiled(normal(32, 32), normal(32, 32))
    assert segments[-1].temporary_bytes == segments[-1].most_alive_bytes == 2 * 4096


class Lookup(nn.Layer):
    def __init__(self):
        super().__init__()
        self.before, self.after = nn.BatchNorm1D(2), nn.BatchNorm1D(2)
        self.table = nn.Embedding(40, 2)

    def forward(self, x, ids, computes_index):
        return self.after(self.before(x) + self.table(ids * 2 if computes_index else ids))


@pytest.mark.parametrize("computes_index", [False, True])
def test_a_bad_index_raises_and_stops_the_program_there(whole, op_by_op, computes_index):
    good = paddle.arange(20)
    bad, outcomes = paddle.concat([good[1:], good[:1] + 50]), []
    for active in (op_by_op, whole):
        paddle.seed(0)
        # Op by op, Paddle's threads would race to the bad index.
        with active, flag_set("FLAGS_enable_pir_in_executor_trace_run", True):
            net, x = static(Lookup()), normal(20, 2)
            with pytest.raises(ValueError, match=f"index {100 if computes_index else 50} is"):
                net(x, bad, computes_index)
            state = [each.clone() for each in net.state_dict().values()]
            outcomes.append([state, net(x, good, computes_index)])
    assert_same_bits(*outcomes)


def gather_then_sort(ids):
    return paddle.sort(paddle.gather(paddle.arange(50.0), ids + 1)) + 1


def divide(ids):
    return paddle.full([20], 7, "int64") // (ids - 60)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [(gather_then_sort, IndexError, "index 61 is"), (divide, ValueError, "division by zero")],
)
def test_a_bad_value_raises_its_usual_error(whole, function, error, message):
    compiled, good = static(function), paddle.arange(20)
    with whole:
        for _ in range(2):
            with pytest.raises(error, match=message):
                compiled(paddle.full([20], 60, "int64"))
            assert_same_bits(compiled(good), function(good))


@pytest.mark.linux
@pytest.mark.parametrize("setting", ["gpu_fault", "out_of_memory"])
def test_a_failure_of_the_gpu_raises_and_the_next_run_works(whole, setting):
    compiled, x = static(branch), normal(4, 6)
    with whole:
        with whole.library.emulating(**{setting: 1}), pytest.raises(RuntimeError, match="MPS"):
            compiled(x)
        assert_same_bits(compiled(x), branch(x))


def test_blocks_of_other_kernels_may_nest(whole, lowering):
    compiled, x = static(branch), normal(4, 6)
    with whole:
        expected = branch(x)
        for capture in (True, False):
            with mpsgen.activate(["exp"], lowering=lowering, capture=capture) as inner:
                assert_same_bits(compiled(x), expected)
            assert inner.calls == {"exp": 1}
        start = whole.waits
        assert_same_bits(compiled(x), expected)
        assert whole.waits == start + 3
