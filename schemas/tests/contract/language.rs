use crate::check_text;

const TEXTS: [(&str, &str); 8] = [
    (
        "en",
        "This week you can search inside the files that are attached to your notes, and we have fixed the reminders that used to arrive an hour late.",
    ),
    (
        "es",
        "Esta semana ya puedes buscar dentro de los archivos adjuntos a tus notas, y hemos corregido los recordatorios que llegaban con una hora de retraso después del cambio de horario.",
    ),
    (
        "pt-BR",
        "Nesta semana você já pode pesquisar dentro dos arquivos anexados às suas notas, e corrigimos os lembretes que chegavam com uma hora de atraso.",
    ),
    (
        "fr",
        "Cette semaine, vous pouvez chercher dans les fichiers joints à vos notes, et nous avons corrigé les rappels qui arrivaient avec une heure de retard.",
    ),
    (
        "de",
        "Seit dieser Woche können Sie in den Dateien suchen, die an Ihre Notizen angehängt sind, und die Erinnerungen kommen nicht mehr eine Stunde zu spät.",
    ),
    (
        "it",
        "Da questa settimana puoi cercare all'interno dei file allegati alle tue note, e abbiamo corretto i promemoria che arrivavano con un'ora di ritardo.",
    ),
    (
        "ru",
        "На этой неделе появился поиск внутри файлов, прикреплённых к заметкам, и мы исправили напоминания, которые приходили на час позже.",
    ),
    (
        "ja",
        "今週からメモに添付されたファイルの中を検索できるようになり、一時間遅れて届いていたリマインダーも修正されました。",
    ),
];

fn check(language: &str, body: &str) -> Result<bool, String> {
    let scope = check_text("article", &format!("language = \"{language}\""), body)?;
    let is_checked = scope.checked.iter().any(|item| item.contains("language"));
    assert_ne!(is_checked, scope.not_checked.iter().any(|item| item.contains("language")), "{scope:?}");
    Ok(is_checked)
}

#[test]
fn each_text_passes_as_its_own_language_and_as_no_other() {
    for (language, text) in TEXTS {
        assert_eq!(check(language, text), Ok(true), "{language}");
        for (other, _) in TEXTS.iter().filter(|(other, _)| *other != language) {
            assert!(check(other, text).is_err(), "{language} passed as {other}");
        }
    }
}

#[test]
fn spanish_stays_spanish_around_code_addresses_and_quotations() {
    let (english, spanish) = (TEXTS[0].1, TEXTS[1].1);
    let body = format!(
        "{spanish} Usa `search --inside the attached files` en https://example.org/the/new/search.\n\n```\n{english}\n```\n\n> {english}\n"
    );
    assert_eq!(check("es", &body), Ok(true));
}

#[test]
fn one_paragraph_in_another_language_is_found() {
    let (english, spanish) = (TEXTS[0].1, TEXTS[1].1);
    let body = format!("{spanish}\n\n{spanish}\n\n{spanish}\n\n{english}\n");
    assert_eq!(
        check("es", &body),
        Err("line 7: it reads as English, and the plan's language is Spanish".into())
    );
}

#[test]
fn what_cannot_be_told_is_reported_as_not_checked() {
    assert_eq!(check("es", "Hola, mundo."), Ok(false));
    assert_eq!(check("gl", TEXTS[1].1), Ok(false));
}
