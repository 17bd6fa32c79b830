"""What a console that starts does to the others."""

from exaudit.console.uploads import drop_old_uploads
from exaudit.release.folder import ModelFolder
from exaudit.storage.scratch import scratch_folder


def test_a_start_removes_a_dead_replicas_upload_and_leaves_a_live_one(tmp_path):
    folder = ModelFolder(tmp_path)
    abandoned = folder.scratch / f"{folder.upload_prefix}abandoned"
    abandoned.mkdir()
    (abandoned / "upload.txt").write_text("HTN")
    with scratch_folder(folder.scratch, folder.upload_prefix) as live:
        (live / "upload.txt").write_text("HTN")
        drop_old_uploads(folder)
        assert (live / "upload.txt").exists()
    assert not abandoned.exists()
