"""Turns on Vulkan's validation layers in a program that does not ask for them."""

import contextlib
import re
import tempfile
from pathlib import Path


def own_output(stdout):
    """A validated program's bytes, without the line in which newer layers name their log file."""
    return re.sub(rb"Validation Layer Info - Logging [^\n]*\n", b"", stdout)


@contextlib.contextmanager
def validated():
    """Gives environment variables for one run, and fails if the layers then have a complaint."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        Path(folder, "vk_layer_settings.txt").write_text(
            "khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG\n"
            "khronos_validation.report_flags = error,warn\n"
            "khronos_validation.enables = "
            "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT\n"
            f"khronos_validation.log_filename = {log}\n"
        )
        yield {
            "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
            "VK_LAYER_SETTINGS_PATH": folder,
        }
        assert log.exists(), "the validation layers did not start"
        assert not log.read_text(), log.read_text()[:4000]
