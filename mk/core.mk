# What the tests of sampling itself need.

TEST_PACKAGES += libdevel-nytprof-perl
