/** For each byte of input it does some milliseconds of work, 30 calls deep, and writes a byte. */
public class Work {
	static int total;

	static int work(int depth) {
		if (depth > 0)
			return work(depth - 1) + 1;
		for (int i = 0; i < 1000000; i++)
			total = (total * 31 + i) % 1021;
		return total;
	}

	public static void main(String[] arguments) throws Exception {
		while (System.in.read() >= 0) {
			work(30);
			System.out.write('.');
			System.out.flush();
		}
	}
}
