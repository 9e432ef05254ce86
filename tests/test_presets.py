import pytest

from skaction import presets
from skaction.datasets import make_walking


def test_chomat1999_tells_the_four_walks_apart():
    train, test = (make_walking(n, 1, random_state=seed) for n, seed in ((4, 0), (2, 1)))
    model = presets.chomat1999(random_state=0).fit(train.data, train.target)
    assert model[-1].n_features_in_ == 12
    assert model.score(test.data, test.target) > 0.8


def test_yang2010_needs_joints_and_learns_from_them(stills, new_stills):
    model = presets.yang2010(random_state=0)
    with pytest.raises(ValueError, match="needs joints"):
        model.fit(stills.data, stills.target)
    model.fit(stills.data, stills.target, poseletbank__joints=stills.joints)
    assert model.score(new_stills.data, new_stills.target) > 0.55


@pytest.mark.parametrize("preset", [presets.chomat1999, presets.yang2010])
def test_shared_parameters_reach_both_steps(preset):
    model = preset(memory="cache", n_jobs=2, random_state=3)
    assert (model.memory, model[0].n_jobs, model[1].n_jobs, model[1].random_state) == (
        "cache",
        2,
        2,
        3,
    )


def test_presets_share_no_instance():
    presets.yang2010().set_params(poseletbank__features__cell_size=4)
    assert presets.yang2010()[0].features.cell_size == 8
