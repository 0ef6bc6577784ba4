import io.github.klamm.klamm.Klamm;
import java.io.IOException;

/** Starts a broker and never stops it. */
public class Hold {
  public static void main(String[] args) throws IOException {
    System.out.println(Klamm.builder().start().pid());
    System.in.read();
  }
}
