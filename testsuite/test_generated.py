"""For generated programs, run on the CPU, nothing proven is ever false."""

from generated.trial import try_seed


def test_nothing_proven_is_false(res_path, tmp_path):
    checked = 0
    for seed in range(12):
        verdict = try_seed(res_path, tmp_path, seed)
        assert verdict.false_claims("proven") == [], f"seed {seed}"
        checked += verdict.values["proven"]
    assert checked > 100
