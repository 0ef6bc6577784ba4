def run(pytester, source):
    pytester.makepyfile(source)
    return pytester.runpytest_subprocess("-p", "klamm.pytest_plugin", "--strict-markers")


def test_the_closest_option_wins(pytester):
    pytester.makeconftest("""
        import pytest

        @pytest.fixture
        def klamm_options():
            return {"brokers": 2}
    """)
    run(pytester, """
        import pytest

        def test_fixture(klamm):
            assert klamm.bootstrap_servers.count(",") == 1

        @pytest.mark.klamm(brokers=1, topics=["orders"])
        class TestMarked:
            def test_class(self, klamm):
                assert klamm.bootstrap_servers.count(",") == 0

            @pytest.mark.klamm(brokers=3)
            def test_both(self, klamm):
                assert klamm.faults.move_leader("orders", 0, to=3) == 3
    """).assert_outcomes(passed=3)


def test_the_log_is_shown_with_a_failure(pytester):
    result = run(pytester, """
        import pytest

        @pytest.mark.klamm(log_level="info")
        def test_fails(klamm):
            klamm.faults.clear()
            klamm.stop()
            assert False
    """)
    result.stdout.fnmatch_lines(["*Captured stderr*", "*fault: cleared all*"])


def test_only_a_test_that_asks_starts_a_broker(pytester, monkeypatch):
    monkeypatch.setenv("KLAMM_BINARY", "absent")
    run(pytester, """
        def test_without():
            pass

        def test_with(klamm):
            pass
    """).assert_outcomes(passed=1, errors=1)
