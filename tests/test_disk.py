from parcelscope.disk import walk_files


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(root, **options):
    return [path.relative_to(root).as_posix() for path in walk_files(root, **options)]


def test_files_come_in_order_without_hidden_ones(tmp_path):
    tree(tmp_path, "c", "b/z", "a", ".git/x", "b/.z", "__MACOSX/b/z")
    assert names(tmp_path) == ["a", "b/z", "c"]


def test_links_are_followed_unless_they_lead_back_up(tmp_path):
    tree(tmp_path, "in/a", "elsewhere/b")
    (tmp_path / "in/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "in")
    (tmp_path / "in/up").symlink_to(tmp_path)
    assert names(tmp_path / "in") == ["a", "link/b"]
    assert names(tmp_path / "in", follow_links=False) == ["a"]


def test_a_folder_that_cannot_be_listed_is_reported_or_yielded(tmp_path):
    errors = []
    assert list(walk_files(tmp_path / "gone", on_error=errors.append)) == []
    assert [type(error) for error in errors] == [FileNotFoundError]
    assert list(walk_files(tmp_path / "gone")) == [tmp_path / "gone"]
