# gnuplot -c plot.gp CSV SVG: the added CPU of each tool against the rate, for the deep program.
set terminal svg size 640,360 font "sans-serif,13" background "white"
set output ARG2
set datafile separator ","
set title "Added CPU for 15 s of work, 20 to 40 frames deep"
set xlabel "samples a second"
set ylabel "seconds"
set key top left Left reverse
set xrange [0:5200]
set yrange [0:*]
set grid ytics
set border 3
set tics nomirror
plot for [tool in "perf-dwarf perf-dwarf-lean perf-g bpftrace hotmap floor"] \
	"<grep '^deep,[0-9]*,".tool.",' ".ARG1 using 2:4 with linespoints linewidth 2 title tool
