import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.locks.ReentrantLock;

/**
 * One slow holder and three quick waiters on a "monitor" or a "lock", beside an idle pool. With
 * "idle", only the holder runs. It says "ready" once its code is compiled, and runs until its input
 * ends.
 */
public class Stock {
  private static final Object MONITOR = new Object();
  private static final ReentrantLock LOCK = new ReentrantLock();
  private static volatile int holdMillis = 1;

  private static void sleep(int millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException interruption) {
      throw new IllegalStateException(interruption);
    }
  }

  private static void useMonitor(int millis) {
    synchronized (MONITOR) {
      sleep(millis);
    }
  }

  private static void useLock(int millis) {
    LOCK.lock();
    try {
      sleep(millis);
    } finally {
      LOCK.unlock();
    }
  }

  private static void work(boolean monitor, boolean slowly) {
    while (true) {
      if (monitor) {
        useMonitor(slowly ? holdMillis : 0);
      } else {
        useLock(slowly ? holdMillis : 0);
      }
      sleep(1);
    }
  }

  public static void main(String[] arguments) throws Exception {
    boolean monitor = arguments[0].equals("monitor");
    int threads = arguments.length > 1 && arguments[1].equals("idle") ? 1 : 4;

    ((ThreadPoolExecutor) Executors.newFixedThreadPool(16)).prestartAllCoreThreads();
    for (int i = 0; i < threads; i++) {
      boolean slowly = i == 0;
      new Thread(() -> work(monitor, slowly), slowly ? "slow" : "quick").start();
    }
    sleep(1500);
    holdMillis = 10;
    System.out.println("ready");
    System.in.read();
    System.exit(0);
  }
}
