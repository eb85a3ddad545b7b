"""The same network as an ONNX graph and in PyTorch, and HMAX in NumPy with FFTs."""

import dataclasses
import functools

import numpy as np

from .engines import cores


def onnx_graph(layers, outputs, side=227, centres=None):
    """``centres`` maps an output to the index of the one cell that is wanted from it."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants, below, flat = [], [], "data", False

    def add(kind, name, *arrays, source=None, **settings):
        names = [f"{name}.{i}" for i in range(len(arrays))]
        constants.extend(map(numpy_helper.from_array, arrays, names))
        nodes.append(helper.make_node(kind, [source or below, *names], [name], **settings))
        return name

    for x in layers:
        kind, below = type(x).__name__, x.inputs[0] if x.inputs else below
        if kind in ("Convolution", "MaxPool"):
            window = {
                "kernel_shape": [x.kernel] * 2,
                "strides": [x.stride] * 2,
                "pads": [x.pad] * 4,
            }
        if kind == "Convolution":
            below = add("Conv", x.name, x.weights, x.bias, group=x.groups, **window)
        elif kind == "MaxPool":
            below = add("MaxPool", x.name, ceil_mode=int(not x.round_down), **window)
        elif kind == "LRN":
            below = add("LRN", x.name, size=x.size, alpha=x.alpha, beta=x.beta, bias=x.k)
        elif kind == "Sum":
            nodes.append(helper.make_node("Add", x.inputs, [x.name]))
            below = x.name
        elif kind == "GlobalAveragePool":
            below = add(kind, x.name)
        elif kind == "InnerProduct":
            below, flat = below if flat else add("Flatten", "flat"), True
            below = add("Gemm", x.name, x.weights, x.bias, transB=1)
        else:
            below = add("Relu", x.name)
        if x.name == outputs[-1]:
            break
    names = [
        add("Slice", f"{name}.centre", *np.array([[at, at], [at + 1] * 2, [2, 3]]), source=name)
        if (at := (centres or {}).get(name)) is not None
        else name
        for name in outputs
    ]
    described = functools.partial(helper.make_tensor_value_info, elem_type=TensorProto.FLOAT)
    inputs = [described("data", shape=["N", 3, side, side])]
    graph = helper.make_graph(
        nodes, "net", inputs, [described(n, shape=None) for n in names], constants
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
    ).SerializeToString()


def centre_graph(net, outputs, cropped=False):
    """For grey images and the centre units: of each map, only the cells that they depend on.

    If ``cropped``, the images too hold only the pixels that they depend on.
    """
    import onnx

    side, (first, *rest) = net.input_size, net.up_to(outputs[-1])
    first = dataclasses.replace(first, weights=first.weights.sum(axis=1, keepdims=True))
    layers = {x.name: x for x in (first, *rest)}
    centres = {name: net.map_size(name)[0] // 2 for name in outputs if net.has_map(name)}
    model = onnx.load_from_string(onnx_graph(layers.values(), outputs, side, centres))
    graph, nodes = model.graph, []
    graph.input[0].type.tensor_type.shape.dim[1].dim_value = 1
    if len(centres) < len(outputs):  # the others need whole maps
        return model.SerializeToString()
    plan = net._schedule((side, side), outputs, centre=True).plan
    held = {name: window.rows for name, window in plan.windows.items()}
    held["data"] = held["data"] if cropped else range(side)
    for axis in graph.input[0].type.tensor_type.shape.dim[2:]:
        axis.dim_value = len(held["data"])

    def cut(source, name, start, stop):
        """Those cells of a map, as far as it has them."""
        cells = held[source]
        if start <= cells.start and stop >= cells.stop:
            return source
        bounds = np.array([[max(0, start - cells.start)] * 2, [stop - cells.start] * 2, [2, 3]])
        names = [f"{name}.bound{i}" for i in range(3)]
        graph.initializer.extend(map(onnx.numpy_helper.from_array, bounds, names))
        nodes.append(onnx.helper.make_node("Slice", [source, *names], [name]))
        return name

    for node in graph.node:
        name, source = node.output[0], node.input[0]
        if node.op_type == "Slice":
            if cut(source, name, centres[source], centres[source] + 1) == source:
                nodes.append(onnx.helper.make_node("Identity", [source], [name]))
            continue
        x, cells = layers[name], held[name]
        start, stop = cells.start, cells.stop
        if hasattr(x, "kernel"):
            start, stop = start * x.stride - x.pad, cells[-1] * x.stride - x.pad + x.kernel
            before, after = max(0, held[source].start - start), max(0, stop - held[source].stop)
            if 0 < before - after < x.stride:  # it adds no cell, and ncnn pools only even padding
                after = before
            (pads,) = (setting for setting in node.attribute if setting.name == "pads")
            pads.ints[:] = before, before, after, after
        for i, source in enumerate(net.inputs_of(name)):
            node.input[i] = cut(source, f"{name}.input{i}", start, stop)
        nodes.append(node)
    graph = onnx.helper.make_graph(nodes, "net", graph.input, graph.output, graph.initializer)
    model.graph.CopyFrom(graph)
    return model.SerializeToString()


def torch_steps(layers):
    """The layers as plain tuples of tensors and numbers, which torch.save can hold."""
    import torch

    def tensor(values):
        return torch.tensor(values).contiguous(
            memory_format=torch.channels_last if values.ndim == 4 else torch.contiguous_format
        )

    return [
        (
            type(x).__name__,
            {k: tensor(v) if isinstance(v, np.ndarray) else v for k, v in vars(x).items()},
        )
        for x in layers
    ]


def torch_forward(steps, x, last, switches=None):
    """Yields each layer's name and maps, up to ``last``."""
    import torch
    from torch.nn import functional

    torch.set_num_threads(cores())
    x = torch.as_tensor(x).contiguous(memory_format=torch.channels_last)
    for kind, s in steps:
        if kind == "Convolution":
            x = functional.conv2d(x, s["weights"], s["bias"], s["stride"], s["pad"], 1, s["groups"])
        elif kind == "InnerProduct":
            x = functional.linear(x.flatten(1), s["weights"], s["bias"])
        elif kind == "MaxPool" and switches is not None:
            x, switches[s["name"]] = functional.max_pool2d(
                x, s["kernel"], s["stride"], ceil_mode=True, return_indices=True
            )
        elif kind == "MaxPool":
            x = functional.max_pool2d(x, s["kernel"], s["stride"], ceil_mode=True)
        elif kind == "LRN":  # several times faster than functional.local_response_norm
            squares = functional.pad((x * x).permute(0, 2, 3, 1), (s["size"] // 2,) * 2)
            total = sum(squares[..., i : i + x.shape[1]] for i in range(s["size"]))
            root = total.mul_(s["alpha"] / s["size"]).add_(s["k"]).rsqrt_().permute(0, 3, 1, 2)
            x = x * root * root.sqrt()
        else:
            x = x.relu()
        yield s["name"], x
        if s["name"] == last:
            return


def pytorch(layers, outputs):
    steps = torch_steps(layers)

    def run(x):
        found = {
            name: maps for name, maps in torch_forward(steps, x, outputs[-1]) if name in outputs
        }
        return [maps.numpy() for maps in found.values()]

    return run


def torch_deconv(steps, x, layer, units, positions):
    import torch
    from torch.nn import functional

    switches, shapes = {}, [x.shape]
    for _, maps in torch_forward(steps, x, layer, switches):
        shapes.append(maps.shape)
    chosen = torch.arange(len(x)), *map(torch.as_tensor, (units, *positions.T))
    signal = torch.zeros_like(maps)
    signal[chosen] = maps[chosen]
    for (kind, s), shape in reversed(list(zip(steps, shapes[:-1], strict=False))):
        if kind == "Convolution":
            signal = functional.conv_transpose2d(
                signal, s["weights"], None, s["stride"], s["pad"], groups=s["groups"]
            )
        elif kind == "MaxPool":  # max_unpool2d would overwrite where windows overlap
            below = torch.empty(shape, memory_format=torch.channels_last)
            signal = torch.ops.aten.max_pool2d_with_indices_backward(
                signal,
                below,
                [s["kernel"]] * 2,
                [s["stride"]] * 2,
                [0, 0],
                [1, 1],
                True,
                switches[s["name"]],
            )
        elif kind == "ReLU":
            signal = signal.relu_()
    return signal.numpy()


def torch_gradient(steps, x, unit, field, part):
    """Autograd on the receptive field only, through unpadded ``steps``, ``part`` images at a time.

    The top layer is cut to the one unit, and no weight asks for a gradient.
    """
    import torch

    _, top = steps[-1]
    group = unit * top["groups"] // len(top["bias"])
    depth = top["weights"].shape[1]
    found = np.zeros_like(x)
    for start in range(0, len(x), part):
        crop = torch.as_tensor(x[start : start + part, :, field, field])
        crop = crop.contiguous(memory_format=torch.channels_last).requires_grad_()
        *_, (_, below) = torch_forward(steps, crop, steps[-2][1]["name"])
        total = (below[:, group * depth : (group + 1) * depth] * top["weights"][unit]).sum()
        found[start : start + part, :, field, field] = torch.autograd.grad(total, crop)[0].numpy()
    return found


def fft_hmax(shape, contrast, exact):
    """C2 for one image size, with cached filter spectra.

    ``exact`` is the version that is right on every image: float64 FFTs and direct sums. Otherwise,
    float32 FFTs and running sums, which lose faint edges beside bright ones.
    """
    from scipy import fft

    import hmax

    (height, width), dtype = shape, np.float64 if exact else np.float32

    padded = [fft.next_fast_len(n + 14, real=True) for n in shape]
    spectra = {}
    for size in hmax.SIZES:
        bank = np.pad(hmax.s1_filters(size), [(0, 0), *((0, n - size) for n in padded)])
        spectra[size] = fft.rfft2(np.roll(bank, (-(size // 2),) * 2, (1, 2))).real.astype(dtype)

    def running_sums(x):
        table = np.pad(x, (15, 14)).cumsum(0).cumsum(1)
        for size in hmax.SIZES:
            low, high = 14 - size // 2, 15 + size // 2
            rows = table[high : high + height] - table[low : low + height]
            yield rows[:, high : high + width] - rows[:, low : low + width]

    def direct_sums(x):
        """Each box is the one before and a ring."""
        x = np.pad(x, 14)
        rows, columns = x[:, 14:-14].copy(), x[14:-14].copy()
        box = x[14:-14, 14:-14].copy()
        for ring in range(1, 15):
            for at in 14 - ring, 14 + ring:
                box += columns[:, at : at + width]
                rows += x[:, at : at + width]
            for at in 14 - ring, 14 + ring:
                box += rows[at : at + height]
                columns += x[at : at + height]
            if ring >= 3:
                yield box

    def pool(maps, band):
        for _ in range(2):
            count = -(-maps.shape[1] // band.stride)
            maps = np.pad(maps, [(0, 0), (0, band.window), (0, 0)])
            views = (maps[:, i :: band.stride][:, :count] for i in range(band.window))
            maps = functools.reduce(np.maximum, views).swapaxes(1, 2)
        return maps

    def c2(image):
        spectrum, image = fft.rfft2(image.astype(dtype), padded), image.astype(np.float64)
        squares, sums = map(direct_sums if exact else running_sums, (image**2, image))
        least = np.full((16, 16), np.inf, np.float32)
        for band in hmax.BANDS:
            s1 = 0
            for size in band.sizes:
                energy = next(squares)
                spread = energy - next(sums) ** 2 / size**2 if contrast else energy
                gain = np.where(spread > 1e-12 * energy, spread, np.inf).astype(np.float32)
                maps = fft.irfft2(spectra[size] * spectrum, padded, overwrite_x=True)
                maps = np.abs(maps[:, :height, :width], dtype=np.float32)
                maps /= np.sqrt(gain)
                s1 = np.maximum(s1, maps, out=maps)
            d = np.ascontiguousarray((pool(s1, band) - 1) ** 2)
            pairs = (d[:, None, :, 2:] + d[None, :, :, :-2]).reshape(16, d.shape[1], -1)
            top = pairs[:, :-2].reshape(16, -1)
            for row, bottom in zip(least, pairs[:, 2:].reshape(16, -1), strict=True):
                np.minimum(row, (bottom + top).min(axis=1), out=row)
        return np.exp(-least.ravel() / 2)

    return lambda images: np.array([c2(image) for image in images])
