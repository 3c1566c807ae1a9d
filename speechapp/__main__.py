"""The entry point. It imports nothing until Ctrl-C can be caught, because the imports take most of the start."""

import sys


def main() -> None:
    try:
        if sys.argv[1:2] == ["dictate"] and len(sys.argv) == 3:  # a key is bound to it, so it skips even Click
            from speechapp.desktop.control import ACTIONS, run_action

            if sys.argv[2] in ACTIONS:
                raise SystemExit(run_action(sys.argv[2]))

        from speechapp.cli.main import main as run_command

        run_command()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
