"""Runs under Caffe's own Python, which may be as old as 3.7, and imports nothing of ours.

caffe_side.py forward PROTOTXT CAFFEMODEL INPUT.npy OUTPUT.npz   every blob
caffe_side.py time PROTOTXT CAFFEMODEL INPUT.npy OUTPUT.npz      the last blob, and seconds
caffe_side.py resave PROTOTXT CAFFEMODEL OUTPUT.caffemodel       as Caffe itself writes it
caffe_side.py deploy CAFFEMODEL OUTPUT.prototxt                  the file's own layers
caffe_side.py seed PROTOTXT OUTPUT.caffemodel OUTPUT.npz         a seeded snapshot, and its blobs
"""

import os
import sys
import time

import numpy as np

os.environ.setdefault("GLOG_minloglevel", "2")
import caffe
from caffe.proto import caffe_pb2

KEPT = {
    "CONVOLUTION": "Convolution",
    "POOLING": "Pooling",
    "LRN": "LRN",
    "RELU": "ReLU",
    "INNERPRODUCT": "InnerProduct",
    "BATCHNORM": "BatchNorm",
    "SCALE": "Scale",
    "ELTWISE": "Eltwise",
    "SOFTMAX": "Softmax",
    "SOFTMAXLOSS": "Softmax",
    "SOFTMAXWITHLOSS": "Softmax",
}


def deploy(caffemodel, output):
    """Caffe's own parser reads the layers, so that a fault in ours cannot hide on both sides."""
    saved, net = caffe_pb2.NetParameter(), caffe_pb2.NetParameter()
    with open(caffemodel, "rb") as file:
        saved.ParseFromString(file.read())
    net.layer.add(name="data", type="Input", top=["data"]).input_param.shape.add(
        dim=[1, 3, 227, 227]
    )
    entries, blobs = saved.layer or saved.layers, {}
    scale = entries[0].transform_param.scale
    net.layer.add(name="scaled", type="Power", bottom=["data"], top=["scaled"])
    net.layer[-1].power_param.scale = scale
    for entry in entries:
        kind = entry.type if saved.layer else caffe_pb2.V1LayerParameter.LayerType.Name(entry.type)
        kind = kind.upper().replace("_", "")
        below = [blobs.get(blob, "scaled") for blob in entry.bottom]
        if kind in ("SPLIT", "DROPOUT", "FLATTEN"):
            blobs.update(dict.fromkeys(entry.top, below[0]))
        elif kind in KEPT and net.layer[-1].type != "Softmax":
            name = "prob" if "LOSS" in kind else entry.name
            # A convolution's blob means its output after batch normalisation.
            top = below[0] if kind in ("BATCHNORM", "SCALE") else name
            bottoms = below if kind == "ELTWISE" else below[:1]
            layer = net.layer.add(name=name, type=KEPT[kind], bottom=bottoms, top=[top])
            blobs.update(dict.fromkeys(entry.top, top))
            for field, value in entry.ListFields():
                if field.name.endswith("_param") and field.name != "loss_param":
                    getattr(layer, field.name).CopyFrom(value)
            if kind == "BATCHNORM":
                layer.batch_norm_param.use_global_stats = True
    with open(output, "w") as file:
        file.write(str(net))


def seed(prototxt, caffemodel, output):
    net, random = caffe.Net(prototxt, caffe.TEST), np.random.RandomState(0)
    for layer in net.layers:
        for index, blob in enumerate(layer.blobs):
            shape = blob.data.shape
            if layer.type == "BatchNorm" and index:  # the variances, and their count
                blob.data[...] = random.uniform(2, 5, shape)
            else:
                blob.data[...] = random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape)
    net.forward()
    net.save(caffemodel)
    np.savez(output, **{name: blob.data for name, blob in net.blobs.items()})


def main(command, *paths):
    if command == "seed":
        return seed(*paths)
    if command == "deploy":
        return deploy(*paths)
    net = caffe.Net(paths[0], caffe.TEST, weights=paths[1])
    if command == "resave":
        return net.save(paths[2])
    batch, seconds = np.load(paths[2]), []
    net.blobs["data"].reshape(*batch.shape)
    for _ in range(3 if command == "time" else 1):
        start = time.perf_counter()
        last = net.forward(data=batch)
        seconds.append(time.perf_counter() - start)
    if command == "time":
        return np.savez(paths[3], seconds=min(seconds), **last)
    outputs = [x for x in net.blobs if x not in ("data", "scaled") and "_split_" not in x]
    return np.savez(paths[3], **{name: net.blobs[name].data for name in outputs})


if __name__ == "__main__":
    main(*sys.argv[1:])
