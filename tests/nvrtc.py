"""Compiles CUDA with NVRTC from its wheel, which needs no driver and no GPU."""

import ctypes
import importlib.util
from functools import cache
from pathlib import Path


@cache
def _library():
    roots = importlib.util.find_spec("nvidia").submodule_search_locations
    found = min(path for root in roots for path in Path(root).rglob("libnvrtc.so*"))
    ctypes.CDLL(str(min(found.parent.glob("libnvrtc-builtins.so*"))), ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(found))


def compile_cuda(text, options=(), architecture="sm_90"):
    """The compiler's complaints: empty if all is well."""
    nvrtc, program, size = _library(), ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text.encode(), b"program.cu", 0, None, None)
    flags = [option.encode() for option in (*options, f"-arch={architecture}")]
    status = nvrtc.nvrtcCompileProgram(program, len(flags), (ctypes.c_char_p * len(flags))(*flags))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return (log.value.decode() or f"NVRTC status {status}") if status else ""
