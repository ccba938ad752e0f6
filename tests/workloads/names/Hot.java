import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Spends its time in hotMethod, for args[0] milliseconds of CPU time. */
public final class Hot {
    static volatile long sink;

    static long hotMethod(long seed) {
        for (int i = 0; i < 100_000; i++) {
            seed = seed * 31 + (seed >> 7) + i;
        }
        return seed;
    }

    public static void main(String[] args) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + Long.parseLong(args[0]) * 1_000_000;
        while (threads.getCurrentThreadCpuTime() < end) {
            sink = hotMethod(sink);
        }
    }
}
