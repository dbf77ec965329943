"""For configure: prints where under a prefix this Python looks for packages, or else would."""

import site
import sys
from pathlib import Path

prefix = Path(sys.argv[1])
searched = map(Path, [*site.getsitepackages(), site.getusersitepackages()])
usual = prefix / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
print(next((folder for folder in searched if folder.is_relative_to(prefix / "lib")),
           usual).relative_to(prefix))
