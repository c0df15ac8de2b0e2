"""ARFF, MAT, npz and COCO."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from crossrank.core import CrossrankError
from crossrank.plugins.readers.arff.syntax import parse_arff
from crossrank.registry import import_dataset

XML = """<labels xmlns="http://mulan.sourceforge.net/labels">
<label name="sky"/><label name="new york"/></labels>"""
HEAD = """% note
@RELATION r
@attribute a numeric
@attribute b {0,1}
@attribute sky {0,1}
@attribute 'new york' {0,1}

@data
"""


def read(folder, name, text, **options):
    (folder / name).write_text(text)
    return import_dataset(folder / name, **options).table.to_pydict()


@pytest.mark.parametrize(
    "data", ["1.5,1,1,0\n0,0,0,0\n2, 0, ?, 1\n", "{0 1.5, 1 1, 2 1}\n{}\n% x\n{0 2,2 ?,3 1}\n"]
)
def test_dense_and_sparse_arff_agree(tmp_path, data):
    (tmp_path / "set.xml").write_text(XML)
    (tmp_path / "set-test.arff").write_text(HEAD + "3,1,0,1")
    rows = read(tmp_path, "set-train.arff", HEAD + data, reader="arff:test=set-test.arff")
    assert rows["image_vector"] == [[1.5, 1], [0, 0], [2, 0], [3, 1]]
    assert rows["tags"] == [["sky"], [], ["new york"], ["new york"]]
    assert rows["tags_complete"] == [True, True, False, True]
    assert rows["split"] == ["train"] * 3 + ["test"]


def test_bags_become_regions_and_meka_needs_no_xml(tmp_path):
    text = r"""@relation 'r: -C -1'
        @attribute id {x,y}
        @attribute bag relational
            @attribute f real
            @attribute g real
        @end bag
        @attribute owl {0,1}
        @data
        x,"1,2\n3,4",1
        y,'5, 6',0"""
    rows = read(tmp_path, "bags.arff", text)
    assert (rows["id"], rows["tags"]) == (["x", "y"], [["owl"], []])
    assert rows["regions"] == [[[1, 2], [3, 4]], [[5, 6]]]


@pytest.mark.parametrize(
    ("xml", "data", "message"),
    [
        (None, "1,1,1,1", "has no label list"),
        (XML.replace("sky", "sea"), "1,1,1,1", "no attribute for the labels sea"),
        (
            '<!DOCTYPE l [<!ENTITY e "sky">]><l><label name="&e;"/></l>',
            "1,1,1,1",
            "cannot be read as XML",
        ),
        (XML, "1,1,1", "line 9: 3 values for 4 attributes"),
        (XML, "?,1,1,1", "line 9: a is '\\?', not a number"),
        (XML, "1,1,2,1", "label 'sky' is '2'"),
        (XML, "{9 1}", "index '9'"),
    ],
)
def test_arff_faults_are_named(tmp_path, xml, data, message):
    if xml:
        (tmp_path / "set.xml").write_text(xml)
    with pytest.raises(CrossrankError, match=message):
        read(tmp_path, "set.arff", HEAD + data)


@given(st.lists(st.text(), min_size=1, max_size=4))
def test_quoted_arff_values_round_trip(values):
    def quoted(text):
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"

    head = "".join(f"@attribute {quoted(value)} string\n" for value in values)
    relation = parse_arff(f"@relation r\n{head}@data\n{', '.join(map(quoted, values))}", "f")
    assert [a.name for a in relation.attributes] == next(relation.values())[1] == values


@given(st.text("@adt{}'\", \n\\01?%", max_size=30))
def test_any_arff_text_parses_or_gets_a_message(text):
    try:
        assert all(len(values) == 4 for _, values in parse_arff(HEAD + text, "f").values())
    except CrossrankError as error:
        assert str(error).startswith("f, line")


@pytest.mark.parametrize("kind", ["mat", "npz"])
def test_named_arrays(tmp_path, kind):
    arrays = {
        "I": np.eye(3),
        "J": np.ones((2, 3)),
        "Y": np.eye(3, 2),
        "Z": -np.ones((2, 2)),
        "c": np.array([[1], [2], [1]]),
        "d": np.eye(2, 3),
        "w": np.array(["sky", "water"]),
    }
    path = tmp_path / f"data.{kind}"
    if kind == "mat":
        io.savemat(
            path, arrays | {"I": sparse.csc_matrix(np.eye(3)), "w": arrays["w"].astype(object)}
        )
    else:
        np.savez(path, **arrays)
    spec = f"{kind}:image=I,tags=Y,words=w,test_image=J,test_tags=Z"
    rows = import_dataset(path, reader=spec).table.to_pydict()
    assert rows["tags"] == [["sky"], ["water"], [], [], []]
    assert (rows["image_vector"][1], rows["split"][3]) == ([0, 1, 0], "test")
    assert import_dataset(path, reader=f"{kind}:image=I,category=c").table[
        "category"
    ].to_pylist() == ["1", "2", "1"]
    for spec, message in {
        "": r"holds I \(3, 3\)",
        "image=I,text=J": "J has 2 rows but I has 3, so some are unpaired",
        "image=X": "no array 'X'",
        "image=I,text=Y,test_image=J": "both text and test_text",
    }.items():
        with pytest.raises(CrossrankError, match=message):
            import_dataset(path, reader=f"{kind}:{spec}")


def test_coco_captions_and_instances(tmp_path, scenes):
    (tmp_path / "val2017").symlink_to(scenes.folder / "scenes")
    (folder := tmp_path / "annotations").mkdir()
    images = [{"id": n, "file_name": f"00{n}.jpg"} for n in (1, 2)]
    captions = [
        {"image_id": n, "caption": text} for n, text in [(1, "A boat."), (1, "Sea"), (2, "Sky")]
    ]
    (folder / "captions_val2017.json").write_text(
        json.dumps({"images": images, "annotations": captions})
    )
    instances = {
        "images": images,
        "categories": [{"id": 7, "name": "boat"}],
        "annotations": [{"image_id": 1, "category_id": 7}] * 2,
    }
    rows = read(
        folder,
        "instances_val2017.json",
        json.dumps(instances),
        reader="coco:also=captions_val2017.json",
        encoder="grid",
    )
    assert (rows["tags"], rows["captions"]) == ([["boat"], []], [["A boat.", "Sea"], ["Sky"]])
    assert not import_dataset(folder / "captions_val2017.json", encoder="grid").has("tags")
    instances["annotations"].append({"image_id": 3, "category_id": 7})
    with pytest.raises(CrossrankError, match="annotation 3 is for image 3"):
        read(folder, "instances_val2017.json", json.dumps(instances), encoder="grid")
