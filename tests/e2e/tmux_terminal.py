"""A real terminal for a command: a tmux server of its own, with one pane."""

import shlex
import subprocess
import time


class Terminal:
    """Runs `command` with these variables, and then prints its exit status."""

    def __init__(self, socket, command, variables=None, size=(80, 24)):
        self.socket = socket
        settings = [f"{name}={value}" for name, value in (variables or {}).items()]
        line = shlex.join(["env", *settings, *map(str, command)])
        script = f'trap : INT; {line}; echo "exit $?"; stty -a | grep -ow -e -echo -e echo; read _'
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)
        self.tmux("set", "status", "off")
        self.resize(*size)

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=30)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def wait_for(self, *texts, gone=()):
        deadline = time.monotonic() + 20
        while True:
            screen = self.screen()
            if all(text in screen for text in texts) and not any(text in screen for text in gone):
                return screen
            assert time.monotonic() < deadline, f"wanted {texts}, not {gone}:\n{screen}"
            time.sleep(0.05)

    def close(self):
        self.tmux("kill-server")
