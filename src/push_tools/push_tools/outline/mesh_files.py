"""Reading the triangles of an STL, OBJ or PLY file."""

import io
from pathlib import Path

import numpy as np

from push_core import InputError
from push_core.files.documents import read_limited
from push_core.pose import Array

MAX_MESH_BYTES = 100_000_000
MAX_TRIANGLES = 500_000
_KINDS = ("stl", "obj", "ply")


def read_triangles(path: Path) -> Array:
    """The (N, 3, 3) corners, in the file's own unit. Materials and textures are never opened."""
    try:
        import trimesh
    except ImportError:
        raise InputError('reading a mesh needs trimesh; in the clone, run pip install ".[mesh]"') from None
    if (kind := path.suffix.lower().removeprefix(".")) not in _KINDS:
        raise InputError(f"{path} should end in .stl, .obj or .ply; export the part as one of those")
    content = read_limited(path, MAX_MESH_BYTES)
    if b"\0" not in content:  # It is text, and trimesh knows no lone CR.
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        mesh = trimesh.load_mesh(io.BytesIO(content), file_type=kind, process=False, skip_materials=True)
        triangles = np.array(mesh.triangles, float)
    except Exception as error:  # Its parsers raise whatever they run into.
        raise InputError(
            f"{path} is damaged, or is no {kind.upper()} file ({error}); export it again"
        ) from None
    if not len(triangles):
        raise InputError(f"{path} holds no faces: it is empty, cut short or a cloud of points; export a mesh")
    if len(triangles) > MAX_TRIANGLES:
        raise InputError(
            f"{path} holds {len(triangles)} triangles (max {MAX_TRIANGLES}); export it more coarsely"
        )
    if not np.isfinite(triangles).all():
        raise InputError(f"{path} holds numbers that are not finite; export it again")
    return triangles
