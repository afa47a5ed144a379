//! Words that say little about which session is meant.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::words::stem;

/// Without accents, as terms are.
const FUNCTION_WORDS: &str = "\
    about above after again against all also am an and any are aren as at be because been before being below between both but by can \
    cannot could couldn did didn do does doesn doing don down during each either else etc even ever few for from further get gets getting got had has \
    hasn have haven having he her here him his how however if in into is isn it its itself just let lets ll may maybe me might more most much must my \
    no nor not now of off ok okay on once one only onto or other others our out over own please re same shall she should shouldn since so some such \
    than thanks that the their them then there these they this those though through to too under until up us ve very via vs was wasn way we well were \
    what whatever when where whether which while who whose why will with within without won would wouldn yeah yes yet you your \
    au aux avec ce ces dans de des du elle en est et il je la le les mais ne nous ou par pas pour que qui sa sans se ses sur un une vous \
    al como con del el es esta este las lo los mas para pero por su una da das dos em isso na nao os um uma che della di gli non sono \
    auch auf aus bei bitte dem den der ein eine einen fur ich im ist mit nicht noch oder sie sind und von wie wir zu zum \
    и в не на что это как по из за то но мы для или уже";

/// Words of everyday speech and of every software project. They count, but for little.
const COMMON_WORDS: &str = "\
    able accept actual add address agent ago ahead allow almost along already always another answer anything anyway anyone app apply approach approve \
    area around ask assume available avoid away back bad base basic begin behave behavior behaviour best better big bit branch break bring broken bug build \
    call careful carry case cause change check choose ci class clean cleanup clear close code come command comment commit complete concise confirm \
    consider consistent continue correct couple cover create current day debug decide delete describe description detail diff different directory doc \
    document documentation done draft drop early easy edge edit end enough ensure entire error everything exactly example exist expect explain fail failure far fast \
    feature feedback file final find fine finish first fix folder follow format found full function general git github give go going gone good great green \
    guess half hand handle handling happen hard help high hold idea implement implementation important improve include info inside instead issue keep kind know large \
    last late later latest leave left less like likely line lint list little local logic long look lot low made main make manual many master matter mean mention merge message method minimal minor miss \
    moment morning move name necessary need never new next nice nothing note number often old open option order original output overall part pass people pick place plan point \
    possible pr prefer pretty previous print probably problem proceed project proper properly pull push put question quick quite ran rather read readme ready real really reason rebase recent red refactor \
    remain remember remind remove rename replace repo repository request rerun resolve rest result resume return revert review right run running said say second see seem send session set short \
    show side similar simple simplify single skip slow small solution something sometimes soon sound source specific src stage start state status step still stop stuff suggest suggestion \
    suite summarize summary support suppose sure take talk task tell test thank thing think thought three time today todo together tomorrow took top try turn two type \
    http https www com understand undo unit update use user usual value verify version wait want warning week went whole wonder word work working worth write wrong wrote yesterday \
    一下 一個 一个 這個 这个 那個 那个 可以 我們 我们 什麼 什么 怎麼 怎么 現在 现在 沒有 没有 不是 已經 已经 問題 问题 繼續 继续 上次 之前 之後 之后 還是 还是 \
    如果 因為 因为 所以 但是 然後 然后 需要 應該 应该 好像 幫我 帮我 修改 測試 测试 代碼 代码 程式 檔案 文件 提交 檢查 检查 時候 时候 那件 件事 \
    です ます して ください くだ ださ さい した する これ それ";

pub(super) fn is_function_word(folded: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FUNCTION_WORDS.split(' ').collect());
    WORDS.contains(folded)
}

/// Only the words that could have this stem are stemmed: doing them all would cost a hook more than its search.
pub(super) fn is_common(term: &str) -> bool {
    let start = &term[..term.floor_char_boundary(2)];
    COMMON_WORDS
        .split(' ')
        .any(|word| word == term || (!start.is_empty() && word.starts_with(start) && stem(word) == term))
}
