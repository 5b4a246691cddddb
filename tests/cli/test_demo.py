import re


def test_the_demo_learns_real_data_credits_it_and_says_where_the_plot_is(run, tmp_path):
    status, out, err = run("demo")
    plot = tmp_path / "queryforest-demo.png"
    final_aucs = re.findall(r"^(?:usual way|defaults|sqbf) .* to .* (0\.\d+)\s*$", out, re.MULTILINE)
    assert status == 0
    assert [float(auc) > 0.75 for auc in final_aucs] == [True, True, True]
    assert re.findall(r"^  (.+): (?:\d+|not reached)", out, re.MULTILINE) == ["usual way", "defaults", "sqbf"]
    assert "Belanche" in out
    assert "Warning" not in err
    assert str(plot.resolve()) in out
    assert plot.read_bytes().startswith(b"\x89PNG")
