"""A system has one description, however it is passed."""

import pickle
import sys

import pytest

from corefbench import Conversation, CorefbenchError, CorefbenchWarning, benchmark, load_system, run
from corefbench.systems.spec import spec_of
from tests.builders import TOY, save

SOURCE = """
class Mine:
    def __init__(self, entity="a", api_key=""):
        self.entity, self._key = entity, api_key
    def reset(self): pass
    def step(self, turn):
        return [{"start": 0, "end": 1, "entity": self.entity}]
    def get_state(self): return {k: v for k, v in vars(self).items() if k != "_key"}
    def set_state(self, state): vars(self).update(state)
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    return f"{save(tmp_path / 'described.py', SOURCE)}:Mine"


def test_a_loaded_system_has_the_header_of_its_name(mine):
    for name, options in [("rules", {"plurals": "false"}), (mine, {"entity": "b"})]:
        header = run(load_system(name, options), TOY).header
        assert header == run(name, TOY, options=options).header
        assert (header.system, header.options) == (name, options)


def test_a_benchmark_does_not_give_one_object_the_file_of_another(tmp_path):
    benchmark({"x": load_system("rules")}, [TOY], output=tmp_path)
    other = load_system("rules", {"plurals": "no"})
    with pytest.warns(CorefbenchWarning, match="its option plurals is unset"):
        result = benchmark({"x": other}, [TOY], output=tmp_path)
    assert result.systems[0].options == {"plurals": "no"}


def test_a_changed_object_and_a_wrapper_do_not_pass_for_what_was_loaded(mine):
    class Wrapper:
        def __getattr__(self, name):
            return getattr(system, name)

    system = load_system(mine)
    assert (spec_of(system).name, spec_of(Wrapper()).name) == (mine, "Wrapper")
    system.entity = "b"
    assert spec_of(system).name == "Mine"
    with pytest.raises(CorefbenchError, match="cannot be loaded again"):
        load_system(spec_of(system))


def test_a_description_loads_the_same_system_and_shows_no_secret(mine):
    spec = spec_of(load_system(mine, {"entity": "b", "api_key": "hunter2"}))
    again = load_system(pickle.loads(pickle.dumps(spec)))
    assert (again.entity, again._key, spec_of(again)) == ("b", "hunter2", spec)
    assert "hunter2" not in repr(spec)


def test_a_run_records_the_code_that_it_loads_and_not_what_was_described(mine, tmp_path):
    spec = spec_of(load_system(mine))
    save(tmp_path / "described.py", SOURCE + "# edited")
    assert run(spec, TOY).header.code == run(mine, TOY).header.code != spec.code


def test_a_state_made_of_all_attributes_holds_no_secret_option(mine):
    saved = Conversation(load_system(mine, {"api_key": "hunter2"})).save()
    assert "hunter2" not in saved
    assert Conversation.restore(load_system(mine, {"api_key": "new"}), saved).save() == saved
