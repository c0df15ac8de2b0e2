"""Making photo folders, running commands on them, and reading them back with exiftool."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

CROSSRANK = str(Path(sys.executable).with_name("crossrank"))
NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}


def xmp(subject=None, lightroom=None, digikam=None, rest=""):
    """A packet as a photo manager writes it, made with none of the code under test."""
    fields = ""
    for name, kind, entries in (
        ("dc:subject", "Bag", subject),
        ("lr:hierarchicalSubject", "Bag", lightroom),
        ("digiKam:TagsList", "Seq", digikam),
    ):
        if entries is not None:
            items = "".join(f"<rdf:li>{escape(entry)}</rdf:li>" for entry in entries)
            fields += f"<{name}><rdf:{kind}>{items}</rdf:{kind}></{name}>\n"
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'
        '<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="Test 1">\n'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">\n'
        f'<rdf:Description rdf:about="" {declared}>\n{fields}{rest}</rdf:Description>\n'
        '</rdf:RDF>\n</x:xmpmeta>\n<?xpacket end="w"?>'
    ).encode()


def exiftool(*arguments):
    done = subprocess.run([shutil.which("exiftool"), *map(str, arguments)], capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def readings(folder):
    """Everything that exiftool reads from each file, less what the file system says of it."""
    found = json.loads(exiftool("-j", "-a", "-G1", "-struct", "-r", "--System:all", folder))
    return {str(Path(file.pop("SourceFile")).relative_to(folder)): file for file in found}


def contents(folder):
    """The bytes of every file outside the state folder."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return {
        str(file.relative_to(folder)): file.read_bytes()
        for file in files
        if ".crossrank" not in file.parts
    }


@contextmanager
def serving(folder, *options):
    """A running ``crossrank serve`` on a free port: its process, and its address."""
    command = [CROSSRANK, "serve", folder, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (address := re.search(r"http://127\S+", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield process, address[0]
        finally:
            process.kill()
