# Builds that know only FFTW, for check_installed.
by_name: smooth.c
	$(CC) -o $@ $< -lfftw3_threads -lfftw3 -lm

by_pkg_config: smooth.c
	$(CC) -o $@ $< $(shell pkg-config --cflags --libs fftw3 fftw3f) -lm

by_own_pkg_config: smooth.c
	$(CC) -o $@ $< $(shell pkg-config --cflags --libs fftlift) -lm
