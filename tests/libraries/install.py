"""Create a virtual environment that extends the current one with more packages.

python tests/libraries/install.py FOLDER PACKAGE...

The versions come from constraints.txt, except for a package that is given as NAME==VERSION.
"""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

if __name__ == "__main__":
    folder, packages = Path(sys.argv[1]).resolve(), sys.argv[2:]
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": str(folder)}))
    (site / "parent.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    own = tuple(f"{package.partition('==')[0]}==" for package in packages if "==" in package)
    pins = (Path(__file__).parents[2] / "constraints.txt").read_text().splitlines(keepends=True)
    (folder / "constraints.txt").write_text("".join(pin for pin in pins if not pin.startswith(own)))
    install = ["-m", "pip", "install", "--quiet", "--constraint", folder / "constraints.txt"]
    subprocess.run([folder / "bin" / "python", *install, *packages], check=True)
