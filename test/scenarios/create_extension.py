"""The library reaches connections without a restart, and says so when it will not."""

import re

from harness.scenario import QUERY, Scenario, create_numbers


class CreateExtension(Scenario):
    def test_without_preloading_it_warns_and_the_hint_cures_that(self) -> None:
        cluster = self.start_cluster({"session_preload_libraries": ""}, create_extension=False)
        answer = create_numbers(cluster, 3000)
        session = self.connect_forced(cluster)

        session.execute("CREATE EXTENSION pg_offload")
        [warning] = session.messages
        self.assertEqual(warning.severity, "WARNING")
        self.assertEqual(warning.text, "other connections will not load pg_offload")
        self.assert_offloaded(session, QUERY)
        self.assertEqual(session.execute(QUERY), answer)
        self.assert_not_offloaded(self.connect_forced(cluster), QUERY)

        command = re.search(r"ALTER DATABASE postgres SET .*pg_offload'?", warning.hint)
        assert command, warning.hint
        session.execute(command[0])
        self.assert_offloaded(self.connect_forced(cluster), QUERY)

    def test_when_preloaded_it_is_silent_and_acts_only_where_created(self) -> None:
        for setting in ("session_preload_libraries", "shared_preload_libraries"):
            with self.subTest(setting):
                settings = {"session_preload_libraries": "", setting: "pg_offload"}
                cluster = self.start_cluster(settings, create_extension=False)
                create_numbers(cluster, 3000)
                owner, bystander = self.connect_forced(cluster), self.connect_forced(cluster)
                self.assert_not_offloaded(bystander, QUERY)

                owner.execute("CREATE EXTENSION pg_offload")
                self.assertEqual(owner.messages, [])
                self.assert_offloaded(bystander, QUERY)

                owner.execute("DROP EXTENSION pg_offload")
                self.assert_not_offloaded(bystander, QUERY)
