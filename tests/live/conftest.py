from tests.live.fixtures import begin, data, engine, plug_in, talker  # noqa: F401
