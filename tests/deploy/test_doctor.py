import sys

from shiftlab.tools import doctor

TORCH_WITHOUT_KERNELS = """
class cuda:
    get_device_name = lambda: "Some card"
def ones(*shape, device):
    raise RuntimeError("CUDA error: no kernel image is available\\nCompile with `TORCH_USE_CUDA_DSA`.")
"""


def test_a_card_that_torch_can_name_but_not_use_fails(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text(TORCH_WITHOUT_KERNELS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(doctor, "gpu_names", lambda: ["GPU 0: Some card"])
    finding = doctor._check_gpu()
    assert finding.state == "FAIL" and "no kernel image" in finding.detail


def test_the_kernel_gives_the_expected_result(capsys):
    exec(doctor._TORCH.replace('"cuda"', '"cpu"').replace("torch.cuda.get_device_name()", "'passed'"))
    assert capsys.readouterr().out == "passed\n"


def test_macos_gets_its_own_advice(monkeypatch):
    monkeypatch.setattr(doctor, "_probe", lambda code: (False, "Library not loaded"))
    monkeypatch.setenv("CXX", "absent-compiler")
    monkeypatch.setattr(sys, "platform", "darwin")
    fixes = {finding.name: finding.fix for finding in doctor.examine()}
    assert (fixes["Procgen"], fixes["compiler"]) == ("brew install qt@5", "xcode-select --install")
    assert fixes["rendering"].startswith("unset MUJOCO_GL")
