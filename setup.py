"""Builds the native module and the troupe command with CMake. The metadata is in pyproject.toml."""

import glob
import os
import shutil
import subprocess
import sys

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        options = ["-DTROUPE_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"]
        targets = ["--target", "troupe", "troupe_python", "--parallel", str(os.cpu_count())]
        try:
            subprocess.run(["cmake", "--preset", "release", *options], check=True)
        except (OSError, subprocess.CalledProcessError):
            sys.exit(
                "CMake could not configure troupe\n"
                "  install the build and python packages that config/debian-packages.txt lists"
            )
        subprocess.run(["cmake", "--build", "build", *targets], check=True)
        module = self.get_ext_fullpath(extension.name)
        os.makedirs(os.path.dirname(module), exist_ok=True)
        shutil.copy(f"build/python/troupe/{os.path.basename(module)}", module)


setup(
    ext_modules=[Extension("troupe._native", [])],
    data_files=[("bin", ["build/troupe"]), ("lib/troupe", sorted(glob.glob("build/lib/troupe/*")))],
    cmdclass={"build_ext": BuildWithCMake},
    options={"build": {"build_base": "build/wheel"}},
)
