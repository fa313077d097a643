"""The pipe command of hourly_clicks.py: a log line is a click, a user and a video."""

import troupe


class Reader(troupe.MultiSlotDataGenerator):
    def generate_sample(self, line):
        def samples():
            click, user, video = map(int, line.split(","))
            yield [("slot0", [user]), ("slot1", [video, 1000 + video % 2]), ("label", [click])]

        return samples


Reader().run_from_stdin()
