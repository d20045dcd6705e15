"""Packs each package that this Python has installed as a wheel, in the folder named, for tests that install with no index."""
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

folder = Path(sys.argv[1])
folder.mkdir()
for package in distributions():
    stem = f"{package.name.replace('-', '_')}-{package.version}"
    files = [file for file in package.files or [] if file.parts[0] != ".." and file.suffix != ".pyc" and file.locate().is_file()]
    code = [file for file in files if not file.parts[0].endswith("-info")]
    info = {name: text for name in ["METADATA", "entry_points.txt"] if (text := package.read_text(name))}
    if "METADATA" not in info:  # an egg
        continue
    info["WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    info["RECORD"] = "".join(f"{name},,\n" for name in code + [f"{stem}.dist-info/{name}" for name in [*info, "RECORD"]])
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for file in code:
            wheel.write(file.locate(), str(file))
        for name, text in info.items():
            wheel.writestr(f"{stem}.dist-info/{name}", text)
