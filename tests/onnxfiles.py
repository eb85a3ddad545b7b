"""Writing small .onnx files for tests, without PyTorch."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def node(kind, inputs, output, **settings):
    return helper.make_node(kind, inputs.split(), [output], output, **settings)


def write(path, nodes, tensors, shape=("N", 3, 16, 16), external=False, opset=19):
    """The input is "x", and the last node gives the output."""
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(values), name) for name, values in tensors.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
    data = path.with_name(f"{path.name}.data")
    data.unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=external, location=data.name, size_threshold=64)
    return path
