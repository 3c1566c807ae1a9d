"""Names the machine that a figure was measured on."""

import cpuinfo
import llvmlite.binding


def cpu_name() -> str:
    """With LLVM's name for the core's design, since a virtual machine may give no more than the brand."""
    return f"{cpuinfo.get_cpu_info()['brand_raw']} ({llvmlite.binding.get_host_cpu_name()})"
