"""Runs under Caffe's own Python, which may be as old as 3.7, and imports nothing of ours.

caffe_side.py forward PROTOTXT CAFFEMODEL INPUT.npy OUTPUT.npz   every blob
caffe_side.py time PROTOTXT CAFFEMODEL INPUT.npy OUTPUT.npz      the last blob, and seconds
caffe_side.py resave PROTOTXT CAFFEMODEL OUTPUT.caffemodel       as Caffe itself writes it
caffe_side.py deploy CAFFEMODEL OUTPUT.prototxt                  the file's own layers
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
    for entry in saved.layer or saved.layers:
        kind = entry.type if saved.layer else caffe_pb2.V1LayerParameter.LayerType.Name(entry.type)
        kind = kind.upper().replace("_", "")
        if kind in KEPT and net.layer[-1].type != "Softmax":
            name, below = "prob" if "LOSS" in kind else entry.name, net.layer[-1].name
            layer = net.layer.add(name=name, type=KEPT[kind], bottom=[below], top=[name])
            for field, value in entry.ListFields():
                if field.name.endswith("_param") and field.name != "loss_param":
                    getattr(layer, field.name).CopyFrom(value)
    with open(output, "w") as file:
        file.write(str(net))


def main(command, *paths):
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
    return np.savez(
        paths[3], **{name: blob.data for name, blob in net.blobs.items() if name != "data"}
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
