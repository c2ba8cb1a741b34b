import sys


def main() -> None:
    if sys.platform == "win32":
        print(
            "dltlab does not run on native Windows. Run `wsl --install`, then install it in WSL.",
            file=sys.stderr,
        )
        sys.exit(2)
    from dltlab.cli.boundary import run_command_line

    run_command_line(sys.argv[1:])


if __name__ == "__main__":
    main()
