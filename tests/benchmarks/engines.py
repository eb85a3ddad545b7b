"""The float32 engines that we race. Each turns an ONNX graph into a function of a batch.

The function gives a list with an array for each of the graph's outputs. Those arrays may be
overwritten by its next call.
"""

import contextlib
import functools
import importlib.util
import os
import pickle
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import xxhash

# No peer may report its use to its makers.
sys.modules["openvino_telemetry"] = sys.modules["MNN.tools"] = None
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

#: Whether every side is held to AVX2. OpenVINO reads this variable.
HELD_TO_AVX2 = "ONEDNN_MAX_CPU_ISA" in os.environ


def cores():
    return len(os.sched_getaffinity(0))


def _described(graph):
    """The shape of one input, and the names of the outputs."""
    import onnx

    model = onnx.load_from_string(graph).graph
    _, *shape = (axis.dim_value for axis in model.input[0].type.tensor_type.shape.dim)
    return shape, [output.name for output in model.output]


def openvino(graph, batch, streams=1, precision="f32", threads=None):
    """One stream on all cores or, with more, a stream for each core on its share of the batch."""
    import openvino as ov

    core = ov.Core()
    model = core.read_model(graph)
    share = batch // streams
    model.reshape([share, *(d.get_length() for d in list(model.input().partial_shape)[1:])])
    settings = {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": threads or cores()}
    settings |= {"INFERENCE_PRECISION_HINT": precision} if precision else {}
    settings |= {"ENABLE_CPU_PINNING": False} if threads else {}  # or all would take one core
    compiled = core.compile_model(model, "CPU", settings)
    requests = [compiled.create_infer_request() for _ in range(streams)]

    def run(x):
        if streams == 1:
            return list(requests[0].infer([x], share_inputs=True, share_outputs=True).values())
        for i, request in enumerate(requests):
            request.start_async([x[i * share : (i + 1) * share]], share_inputs=True)
        for request in requests:
            request.wait()
        parts = zip(*(request.output_tensors for request in requests), strict=True)
        return [np.concatenate([tensor.data for tensor in tensors]) for tensors in parts]

    return run


def onnx_runtime(graph, batch, threads=None):
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or cores(), 3
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda x: session.run(None, {"data": x})


@contextlib.contextmanager
def _converted(graph, command):
    """A folder in which ``command`` has converted "net.onnx". Converters print a great deal."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "net.onnx").write_bytes(graph)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        yield Path(folder)


def _with_second_readers(graph):
    """MNN's converter fuses an output with its ReLU, unless something else reads that output."""
    from onnx import TensorProto, helper, load_from_string, numpy_helper

    model = load_from_string(graph)
    inner, bounds = model.graph, {"first": 0, "stop": 1, "axis": 1}
    inner.initializer.extend(numpy_helper.from_array(np.array([x]), n) for n, x in bounds.items())
    rectified = {node.input[0] for node in inner.node if node.op_type == "Relu"}
    fused = {node.output[0] for node in inner.node if node.op_type in ("Add", "Gemm")}
    for name in sorted(rectified & fused & {output.name for output in inner.output}):
        inner.node.append(helper.make_node("Slice", [name, *bounds], [f"{name}.one"]))
        inner.output.append(helper.make_tensor_value_info(f"{name}.one", TensorProto.FLOAT, None))
    return model.SerializeToString()


def for_mnn(graph):
    """The graph in MNN's format, and what ``_described`` says of it."""
    # The compiled converter. Its script, mnnconvert, would import a logger that reports home.
    words = ["", "-f", "ONNX", "--modelFile", "net.onnx", "--MNNModel", "net.mnn", "--bizCode", "x"]
    with _converted(
        _with_second_readers(graph),
        [sys.executable, "-c", f"import _tools; _tools.mnnconvert({words})"],
    ) as at:
        return (at / "net.mnn").read_bytes(), *_described(graph)


def mnn(converted, batch, threads=None):
    """The whole batch in one session. ``converted`` is from ``for_mnn``."""
    import MNN

    model, shape, names = converted
    with tempfile.NamedTemporaryFile() as file:
        file.write(model)
        file.flush()
        interpreter = MNN.Interpreter(file.name)
    settings = {"backend": "CPU", "precision": "high", "numThread": threads or cores()}
    session = interpreter.createSession(settings)
    given = interpreter.getSessionInput(session)
    interpreter.resizeTensor(given, (batch, *shape))
    interpreter.resizeSession(session)

    def on_host(tensor):
        shape = tuple(tensor.getShape())
        zeros = np.zeros(shape, np.float32)
        return MNN.Tensor(shape, MNN.Halide_Type_Float, zeros, MNN.Tensor_DimensionType_Caffe)

    outputs = [interpreter.getSessionOutput(session, name) for name in names]
    hosts = list(map(on_host, outputs))

    def run(x):
        given.copyFrom(
            MNN.Tensor(x.shape, MNN.Halide_Type_Float, x, MNN.Tensor_DimensionType_Caffe)
        )
        interpreter.runSession(session)
        for output, host in zip(outputs, hosts, strict=True):
            output.copyToHostTensor(host)
        return [host.getNumpyData() for host in hosts]

    return run


def for_ncnn(graph):
    """The graph's two files in ncnn's format, and the number of its outputs."""
    # The converter's own program: its Python package would import PyTorch.
    pnnx = Path(importlib.util.find_spec("pnnx").origin).with_name("pnnx")
    shape, names = _described(graph)
    size = ",".join(map(str, [1, *shape]))
    with _converted(graph, [pnnx, "net.onnx", f"inputshape=[{size}]", "fp16=0"]) as at:
        return (at / "net.ncnn.param").read_text(), (at / "net.ncnn.bin").read_bytes(), len(names)


def ncnn(converted, batch, threads=None):
    """One image at a time. ``converted`` is from ``for_ncnn``."""
    import ncnn

    (layers, parameters, count), net = converted, ncnn.Net()
    for name in "fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage":
        setattr(net.opt, f"use_{name}", False)
    net.opt.use_vulkan_compute, net.opt.num_threads = False, threads or cores()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "param").write_text(layers)
        Path(folder, "bin").write_bytes(parameters)
        assert net.load_param(f"{folder}/param") == net.load_model(f"{folder}/bin") == 0

    def one(image):
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image))
            return [np.array(extractor.extract(f"out{i}")[1]) for i in range(count)]

    return lambda x: list(map(np.array, zip(*map(one, x), strict=True)))


#: For each engine: what converts an ONNX graph for it, and what makes it from the converted graph.
_ENGINES = {"OpenVINO": (bytes, openvino), "MNN": (for_mnn, mnn)}
if not HELD_TO_AVX2:  # these two have no such switch
    _ENGINES |= {"ncnn": (for_ncnn, ncnn), "ONNX Runtime": (bytes, onnx_runtime)}
_SPLIT = ", a copy a core"


def converted(name, graph):
    """The file that holds a graph for an engine. Conversion is slow, and no part of any race."""
    engine = name.removesuffix(_SPLIT)
    home = Path(os.environ["BENCH_WORK"])
    file = home / f"{xxhash.xxh3_64_hexdigest(graph)} for {engine}"
    if not file.exists():
        file.write_bytes(pickle.dumps(_ENGINES[engine][0](graph)))
    return file


def make(name, file, batch, threads=None):
    """An engine on the graph in a ``converted`` file. By default it uses all cores."""
    make_one = _ENGINES[name.removesuffix(_SPLIT)][1]
    make_one = functools.partial(make_one, pickle.loads(Path(file).read_bytes()))
    if not name.endswith(_SPLIT):
        return make_one(batch, threads=threads)
    if name.startswith("OpenVINO"):  # which has its own way
        return make_one(batch, streams=cores())
    runs = [make_one(batch // cores(), threads=1) for _ in range(cores())]
    pool = ThreadPoolExecutor(cores())

    def run(x):
        parts = pool.map(lambda run, part: run(part), runs, np.split(x, cores()))
        return list(map(np.concatenate, zip(*parts, strict=True)))

    return run


def engines(graph, batch, threads=None):
    """Every engine by its name, in each arrangement that can be its fastest."""
    names = list(_ENGINES)
    if threads is None and cores() > 1 and batch % cores() == 0:
        names += [name + _SPLIT for name in names if name != "ONNX Runtime"]
    return {name: make(name, converted(name, graph), batch, threads) for name in names}


def fastest(graph, batch, threads=None):
    """The name of the engine that is fastest on this graph, and that engine. All must agree."""
    from .workloads import TINY, disagreement, in_turns  # a timed script must not import these

    runs, (shape, _) = engines(graph, batch, threads), _described(graph)
    x = np.random.default_rng(0).uniform(0, 50, (batch, *shape)).astype(np.float32)
    expected = [maps.copy() for maps in runs["OpenVINO"](x)]
    for name, run in runs.items():
        error = disagreement(expected, run(x))
        assert error < tolerance(name), f"{name} differs by {error:.0e}"
    seconds = in_turns({name: functools.partial(run, x) for name, run in runs.items()}, 2)
    name = "MNN" if TINY else min(seconds, key=seconds.get)  # or CI would depend on the timing
    return name, runs[name]


def tolerance(peer):
    """How far a peer may be from us. MNN's own error reaches 3e-4, in CaffeNet's conv2."""
    return 1e-3 if "MNN" in peer else 1e-4


def named(names):
    """The engines that a job has used, for its row."""
    return " and ".join(sorted({name.removesuffix(_SPLIT) for name in names}))
