package dev.bobbin.master.internal.page;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.testing.Browser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

@EnabledIf("dev.bobbin.protocol.testing.Browser#isAvailable")
class BrowserTest {
  private static final String MARKUP =
      "</script><img src=x onerror=\"document.title='taken'\"> /* saved */ &amp; é";

  @RegisterExtension final ShownApplication shown = new ShownApplication();
  @TempDir Path folder;

  @Test
  void thePageFollowsTheApplicationKeepsNamesAsTextAndCanBeSaved() throws IOException {
    try (Browser browser = new Browser(folder)) {
      browser.open(shown.page.url());
      browser.awaitText("datasets", "None");

      LocalApplication.Executor executor = shown.application.executor(1);
      shown.history().nameApplication(MARKUP);
      shown.history().declare(1, MARKUP, StorageLevel.DISK_ONLY, 200_000);
      shown.history().name(BlockGroup.shuffle(2), MARKUP);
      shown.history().tasksDone(MARKUP, 0, 8, Duration.ZERO);
      shown.history().tasksDone(MARKUP, 3, 8, Duration.ofSeconds(2));
      shown.history().taskFailed(executor.id(), 5, MARKUP);
      shown.reportFakeDataset(1, 100_000);
      shown.shuffle(executor, 2, 64, 1000);
      executor.blocks().putBroadcast(3, "value", Codecs.STRING);
      showsEverything(browser);
      browser.click("Last");
      browser.awaitText("blocks", "99999");
      assertThat(Integer.parseInt(browser.evaluate("document.querySelectorAll('*').length")))
          .isLessThan(1000);
      assertThat(
              browser.evaluate(
                  "performance.getEntriesByType('resource').every(entry => entry.name.startsWith(location.href + 'api/v1'))"))
          .isEqualTo("true");

      Path saved =
          Files.writeString(
              folder.resolve("saved.html"), shown.page.save(shown.page.freshOverview()));
      shown.restartPageWith(Map.of());
      browser.awaitText("trouble", "does not answer");
      browser.open(saved.toUri());
      showsEverything(browser);
      browser.screenshot("markup");
    }
  }

  @Test
  void aBrowserThatComesBeforeAnyNodeHasAnsweredGetsThePageByItself() throws Exception {
    shown.application.stopNode(0);
    try (Browser browser = new Browser(folder)) {
      browser.open(shown.page.url());
      assertThat(browser.evaluate("document.body.textContent")).contains("no node has said yet");

      shown.application.executor(1);

      // A script fails if it runs just as the browser loads the page again.
      await()
          .atMost(Duration.ofMinutes(1))
          .ignoreExceptions()
          .until(() -> browser.evaluate("document.contentType").equals("text/html"));
      browser.awaitText("datasets", "None");
    }
  }

  private static void showsEverything(Browser browser) {
    browser.awaitText("broadcasts", "broadcast 3");
    browser.awaitText("application", MARKUP);
    browser.awaitText("datasets", MARKUP, "DISK_ONLY", "50% of 200,000");
    browser.awaitText("shuffles", MARKUP, "(no. 7)");
    browser.awaitText("advice", MARKUP);
    browser.awaitText("stages", MARKUP, "3 of 8");
    browser.awaitText("failures", "Task 5 of '" + MARKUP + "' failed");
    browser.awaitText("nodes", "of 64.0 MiB");
    browser.click("Blocks");
    browser.awaitText("blocks", "100,000 blocks", "on the disk of 127.0.0.1");
    assertThat(
            browser.evaluate(
                "[document.images.length, document.querySelectorAll('rect').length, document.querySelectorAll('.outlier').length]"))
        .isEqualTo("0,64,1");
  }
}
