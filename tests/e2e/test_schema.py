"""What is generated from the report's fields."""

import runpy

from product import BUILD, SOURCE


def test_the_schema_and_pythons_rows_are_not_stale():
    generator = runpy.run_path(str(SOURCE / "scripts" / "generate_schema.py"))
    files = generator["generated_files"](BUILD)
    assert [path.name for path in files] == ["report.schema.json", "rows.py"]
    for path, content in files.items():
        remedy = f"{path.name} is stale. Run: python3 scripts/generate_schema.py {BUILD}"
        assert path.read_text(encoding="utf-8") == content, remedy
