// Java programs whose stacks are known. Usage: Shapes MODE SECONDS
// The work is on a thread named "shape", and ends when that has had so many seconds of CPU time.
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;

public class Shapes {
	static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
	// A call with three classes of receiver is never inlined, so its callers are exact.
	static final LongUnaryOperator[] SPINNERS = { Shapes::spin, Shapes::spin, Shapes::spin };
	static final int UNIT = Integer.getInteger("unit", 4000);
	static long budgetNs, sink;
	static int turn;

	static boolean hasTime() {
		return THREADS.getCurrentThreadCpuTime() < budgetNs;
	}

	static long spin(long count) {
		long x = count;
		while (count-- > 0) x = (x ^ x >>> 31) * 0x9e3779b97f4a7c15L; // the hot line
		return x;
	}

	static void work(int units) {
		turn = (turn + 1) % SPINNERS.length;
		sink += SPINNERS[turn].applyAsLong(units * UNIT);
	}

	static class Cart {
		void total() {
			work(3); // the dear call
		}

		void größe() {
			work(1);
		}
	}

	static void route(Cart cart) {
		cart.total();
		cart.größe();
	}

	// It says "ready" once the compilers have had reason to take it all.
	static void split() {
		Cart cart = new Cart();
		for (int round = 0; hasTime(); round++) {
			for (int i = 0; i < 2000; i++)
				route(cart);
			if (round == 10)
				System.out.println("ready");
		}
	}

	static native void throughC(int depth);

	static void calledBack(int depth) {
		if (depth > 0)
			throughC(depth - 1);
		else
			work(4);
	}

	static void jni() {
		System.load(System.getProperty("library"));
		while (hasTime())
			for (int i = 0; i < 100; i++)
				throughC(1);
	}

	static void dive(int depth) {
		if (depth > 0)
			dive(depth - 1);
		else
			work(100);
	}

	static void deep() {
		while (hasTime())
			dive(20000);
	}

	static void copy() {
		byte[] from = new byte[1 << 14], to = from.clone();
		while (hasTime())
			for (int i = 0; i < 10000; i++)
				System.arraycopy(from, 0, to, 0, from.length);
	}

	public static class Any_000000 implements LongUnaryOperator {
		public long applyAsLong(long count) {
			long x = count;
			while (count-- > 0)
				x = x * 31 + (x >>> 7);
			return x;
		}
	}

	static class Loader extends ClassLoader {
		LongUnaryOperator make(String template, String name) throws ReflectiveOperationException {
			byte[] bytes = template.replace("Any_000000", name).getBytes(StandardCharsets.ISO_8859_1);
			return (LongUnaryOperator)defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
		}
	}

	static void callEven(LongUnaryOperator made) {
		for (int i = 0; i < 400; i++)
			sink += made.applyAsLong(UNIT);
	}

	static void callOdd(LongUnaryOperator made) {
		for (int i = 0; i < 400; i++)
			sink += made.applyAsLong(UNIT);
	}

	// Classes of one size are made, compiled and unloaded, so their addresses are used again.
	static void churn() throws IOException, ReflectiveOperationException {
		String template = new String(Shapes.class.getResourceAsStream("Shapes$Any_000000.class").readAllBytes(),
					     StandardCharsets.ISO_8859_1);
		Random random = new Random(1);
		for (int number = 100000; hasTime() || number < 100080; number++) {
			if (random.nextBoolean())
				callEven(new Loader().make(template, "Evn_" + number));
			else
				callOdd(new Loader().make(template, "Odd_" + number));
			if (number % 4 == 0)
				System.gc();
		}
	}

	static long firstWait() {
		long start = System.nanoTime();
		LockSupport.parkNanos(6000000);
		return System.nanoTime() - start;
	}

	static long secondWait() {
		long start = System.nanoTime();
		LockSupport.parkNanos(2000000);
		return System.nanoTime() - start;
	}

	static synchronized void takeLock() {
	}

	// The seconds are of waiting here. It prints firstWait's percentage of them.
	static synchronized void waits() {
		Thread taker = new Thread(Shapes::takeLock, "taker");
		long first = 0, second = 0;
		taker.start();
		while (taker.getState() != Thread.State.BLOCKED)
			LockSupport.parkNanos(1000000);
		System.out.println("ready");
		while (first + second < budgetNs) {
			first += firstWait();
			second += secondWait();
		}
		System.out.println(100 * first / (first + second));
	}

	static int chaseFar(int[] next, int at) {
		for (int i = 0; i < 10000; i++)
			at = next[at];
		return at;
	}

	static int chaseNear(int[] next, int at) {
		for (int i = 0; i < 1500000; i++)
			at = next[at];
		return at;
	}

	// One cycle through it all, in no order that a prefetcher knows.
	static int[] cycle(int length) {
		int[] next = new int[length];
		for (int i = 0; i < length; i++)
			next[i] = i * 1664525 + 1013904223 & length - 1;
		return next;
	}

	// Through 512 MiB and 8 KiB in turns.
	static void walk() {
		int[] large = cycle(1 << 27), small = cycle(1 << 11);
		int far = 0, near = 0;
		for (int round = 0; hasTime(); round++) {
			far = chaseFar(large, far);
			near = chaseNear(small, near);
			if (round == 20)
				System.out.println("ready");
		}
		sink += far + near;
	}

	static void yielder(int depth, long endNs) {
		if (depth > 0) {
			yielder(depth - 1, endNs);
			return;
		}
		while (System.nanoTime() < endNs) {
			work(20);
			Thread.yield();
		}
	}

	// From Java 21. The seconds are by the clock, as a virtual thread has no CPU time.
	static void virtual() throws InterruptedException, ReflectiveOperationException {
		Runnable task = () -> yielder(300, System.nanoTime() + budgetNs);
		((Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
	}

	static void run(String mode) {
		try {
			switch (mode) {
			case "split" -> split();
			case "jni" -> jni();
			case "deep" -> deep();
			case "copy" -> copy();
			case "churn" -> churn();
			case "waits" -> waits();
			case "walk" -> walk();
			case "virtual" -> virtual();
			default -> throw new IllegalArgumentException(mode);
			}
		} catch (Exception problem) {
			problem.printStackTrace();
			System.exit(1);
		}
	}

	public static void main(String[] arguments) {
		budgetNs = (long)(Double.parseDouble(arguments[1]) * 1e9);
		// What costs time only once is done here, not on the thread that is measured.
		hasTime();
		new Cart();
		LockSupport.parkNanos(1);
		System.out.print("");
		new Thread(null, () -> run(arguments[0]), "shape", 64 << 20).start();
	}
}
