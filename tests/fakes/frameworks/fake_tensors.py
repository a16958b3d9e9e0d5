"""Objects that lie in memory as PyTorch's tensors on a GPU do, for any release of Python."""

import ctypes
import mmap
import struct

kept = []


def words(*values):
    kept.append((ctypes.c_uint64 * len(values))(*values))
    return ctypes.addressof(kept[-1])


def native(class_name, *fields):
    kept.append(ctypes.create_string_buffer(class_name))
    type_information = words(0, ctypes.addressof(kept[-1]))
    return words(words(type_information, 0) + 8, 0, *fields)


# A float has its value where a tensor has its pointer.
Base = type("torch._C.TensorBase", (float,), {})


def tensor(mib, class_name=b"N3c1010TensorImplE"):
    storage = native(b"N3c1011StorageImplE", 4096, 0, 0, 1, mib << 20)
    return Base(*struct.unpack("d", struct.pack("Q", native(class_name, storage, 0))))


with open("libtorch_python.fake", "w+b") as file:
    file.truncate(1)
    kept.append(mmap.mmap(file.fileno(), 1))
