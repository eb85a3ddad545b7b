"""What to tell someone who has PyTorch's ``.pth``, which we never open."""

from __future__ import annotations

from pathlib import Path

# PyTorch's `weights_only` refuses a checkpoint that also holds its training's options, a NumPy
# number or anything of dill's. These lines put an empty object in the place of each. None of them
# is nested, so that they can be pasted anywhere.
_CONVERSION = r"""
  import pickle, re, types, torch, safetensors.torch
  # Only tensors are built. Whatever else the file holds becomes an empty object.
  needed = r"collections OrderedDict|torch \w+Storage|torch\._utils _rebuild_(tensor_v2|parameter)"
  ignored = dict.fromkeys(["__init__", "__setstate__", "__setitem__", "append"], lambda *_: None)
  Empty = type("Empty", (), dict(ignored, __call__=lambda *_: Empty()))
  find = pickle.Unpickler.find_class
  guarded = lambda self, *name: find(self, *name) if re.fullmatch(needed, " ".join(name)) else Empty
  Reader = type("Reader", (pickle.Unpickler,), dict(find_class=guarded))
  load = lambda file, **options: Reader(file, **options).load()
  reading = types.SimpleNamespace(__name__="reading", Unpickler=Reader, load=load)
  saved = torch.load({source!r}, "cpu", reading, weights_only=False)
  saved = saved if isinstance(saved, dict) else dict()
  parts = [saved.get(key) for key in ("state_dict", "model_state_dict", "model", "net")]
  state = next((part for part in parts if isinstance(part, dict)), saved)
  tensors = {{key: x.contiguous().clone() for key, x in state.items() if torch.is_tensor(x)}}
  assert tensors, "it holds no state dict: export the model to ONNX"
  safetensors.torch.save_file(tensors, {target!r})"""


def conversion_advice(path: Path) -> str:
    """The rest of a sentence that starts with the file, and the lines that convert it."""
    target = path.with_name(f"{path.stem}-converted.safetensors")
    return (
        "is a pickle, as PyTorch saves them, and opening one can run code. If you can build its"
        " model, export that with torch.onnx.export, as ONNX carries the true graph. For a state"
        " dict or a training checkpoint of torchvision's AlexNet, VGG or ResNet, you can instead"
        " run this where PyTorch is installed:"
    ) + _CONVERSION.format(source=str(path), target=str(target))
