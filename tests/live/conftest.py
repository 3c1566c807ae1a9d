from tests.live.fixtures import begin, data, engine, plug_in, talker  # noqa: F401
from tests.live.sound_server import server  # noqa: F401
