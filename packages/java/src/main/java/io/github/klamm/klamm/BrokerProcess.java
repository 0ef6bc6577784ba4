package io.github.klamm.klamm;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** The broker's process, which runs until its standard input is closed. */
final class BrokerProcess {
  private static final int STOP_TIMEOUT_SECONDS = 30;
  private static final int LOG_LINES_KEPT = 100;

  private final Process process;
  private final Thread logThread;
  /** Belongs to logThread until that has ended. */
  private final Deque<String> logTail = new ArrayDeque<>();

  BrokerProcess(List<String> flags) {
    List<String> command = new ArrayList<>(List.of(Binary.path().toString(), "serve", "--managed"));
    command.addAll(flags);
    try {
      process = new ProcessBuilder(command).start();
    } catch (IOException e) {
      throw new KlammException("cannot start klamm", e);
    }
    logThread = startDaemon("klamm-log", this::copyLog);
  }

  long pid() {
    return process.pid();
  }

  /** Returns the line of JSON that the broker prints once it serves clients. */
  String awaitReady() {
    // A read from a pipe cannot be interrupted, as a test's timeout needs.
    FutureTask<String> firstLine = new FutureTask<>(process.inputReader(UTF_8)::readLine);
    startDaemon("klamm-start", firstLine);
    try {
      String line = firstLine.get();
      if (line != null) {
        return line;
      }
      logThread.join();
      int status = process.waitFor();
      throw new KlammException(logTail.isEmpty() ? "klamm exited with status " + status + " before it was ready" : String.join("\n", logTail));
    } catch (InterruptedException e) {
      process.destroyForcibly();
      Thread.currentThread().interrupt();
      throw new KlammException("klamm did not start", e);
    } catch (ExecutionException e) {
      process.destroyForcibly();
      throw new KlammException("klamm did not start", e.getCause());
    }
  }

  void stop() {
    try {
      process.getOutputStream().close();
      if (!process.waitFor(STOP_TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
        process.destroyForcibly().waitFor();
      }
      logThread.join();
    } catch (InterruptedException e) {
      process.destroyForcibly();
      Thread.currentThread().interrupt();
    } catch (IOException e) {
      process.destroyForcibly();
    }
  }

  private void copyLog() {
    try (BufferedReader log = process.errorReader(UTF_8)) {
      for (String line = log.readLine(); line != null; line = log.readLine()) {
        System.err.println(line);
        logTail.addLast(line);
        if (logTail.size() > LOG_LINES_KEPT) {
          logTail.removeFirst();
        }
      }
    } catch (IOException e) {
      System.err.println("cannot read the rest of klamm's log: " + e);
    }
  }

  private static Thread startDaemon(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }
}
