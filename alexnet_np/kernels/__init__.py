"""The numba kernels, and the policies for compiling them and running them on threads.

Maps are float32 and channels last, with the channels padded to whole vectors. A ReLU is never a
pass of its own: whatever reads a map next takes a ``floor``, 0 after a ReLU and -inf otherwise.
"""
